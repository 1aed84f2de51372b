"""Names as text and their domains, against the library and against plainer ways to get them."""

import random
import re
from pathlib import Path

import publicsuffixlist
from hypothesis import given
from hypothesis import strategies as st

from nidsd.daemon.escaping import strictly_printable
from nidsd.daemon.inventory.domains import device_text, domain_of, is_serial
from tests.messages import CLOUD, LAPTOP, RESOLVER, A, dns, end, lookup, record, visit
from tests.traffic import in_order, pcap, udp


def test_every_rule_of_the_list_gives_the_librarys_domain():
    library = publicsuffixlist.PublicSuffixList(accept_unknown=False)
    text = Path(publicsuffixlist.PSLFILE).read_text(encoding="utf-8")
    rules = re.findall(r"^[!*.]*([^/\s]\S*)", text, re.MULTILINE)
    assert len(rules) > 5000
    for rule in rules:
        ending = rule.encode("idna").decode()
        for name in (ending, f"a.{ending}", f"b.a.{ending}", f"d.c.b.a.{ending}"):
            assert domain_of(name) == (library.privatesuffix(name) or name), name


def test_under_an_unknown_ending_a_domain_is_two_plain_labels():
    names = "a.b.lab", "lab", "a.b c.lab", "a." + "b" * 24 + ".lab", "a..com", "x.com.", "."
    assert [domain_of(name) for name in names] == ["b.lab", "", "", "", "", "", ""]


def test_an_answer_to_the_port_of_tzsp_gives_its_name(flows):
    ends, name = (end(LAPTOP, 37008), end(RESOLVER, 53)), "www.example.com"
    packets = [udp(0, *ends, dns(name)), udp(0.01, *ends[::-1], dns(name, A, [record(A, CLOUD)]))]
    rows = flows(pcap(packets + visit(1, CLOUD)), "--flow-names")
    assert [row["server_name"] for row in rows if row["dst_port"] == 443] == [name]


def test_every_byte_of_a_servers_name_is_escaped_as_other_text_is(flows):
    letters = [bytes([byte]) for byte in range(256) if bytes([byte]) not in b".:"]
    names = {f"203.0.113.{at}": b"a" + one.lower() + b"a.com" for at, one in enumerate(letters)}
    packets = [lookup(0, name, server) + visit(1, server) for server, name in names.items()]
    rows = flows(pcap(in_order(*packets)), "--flow-names", "--model", "none")
    assert {row["dst_addr"]: row["server_name"] for row in rows if row["dst_port"] == 443} == {
        server: strictly_printable(name.decode("ascii", "backslashreplace"))
        for server, name in names.items()
    }


def test_a_serial_is_six_bytes_in_hex():
    serial, pick = re.compile(r"([0-9a-f]{2}[-_:]?){6}", re.IGNORECASE), random.Random(1)
    names = ["".join(pick.choices(["a0", "F9", "1", "-", ":", "x"], k=14)) for _ in range(20_000)]
    assert [is_serial(name) for name in names] == [bool(serial.search(name)) for name in names]
    assert any(map(is_serial, names))


@given(st.binary(max_size=255))
def test_a_devices_name_is_printable_and_short(name):
    assert device_text(name).isprintable() and len(device_text(name)) < 100


def test_a_devices_name_is_cut_before_its_ninth_escape():
    assert device_text(b"a" + b"\1" * 8 + b"c\2d") == "a" + r"\x01" * 8 + "c"
