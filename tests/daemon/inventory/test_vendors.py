import pytest

from nidsd.daemon.inventory.vendors import vendor_of


@pytest.mark.parametrize(
    ("mac", "vendor"),
    [
        ("70:b3:d5:00:1a:bc", "SOREDI"),  # a block of 36 bits
        ("00:55:da:5a:bc:de", "Nanoleaf"),  # one of 28
        ("b8:27:eb:00:00:01", "Raspberry"),
        ("00:55:da:f0:00:01", None),  # a block with no public owner
        ("ac:de:48:00:11:22", None),  # registered as "Private"
    ],
)
def test_a_vendor_is_a_maker_and_never_the_registry(mac, vendor):
    found = vendor_of(mac)
    assert (found and found.split()[0]) == vendor
