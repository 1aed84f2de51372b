"""Files with many interfaces and sections."""

import pytest

from nidsd.daemon.capture.files.savefile import MAX_INTERFACES
from tests.running import read_rows
from tests.traffic import SERVER, interface, packet_block, section, udp


def datagram(number):
    return udp(number / 1e6, f"10.0.0.1:{1024 + number}", SERVER)


def with_interfaces(count, name=""):
    blocks = [interface(name.format(number)) for number in range(count)]
    return section() + b"".join(blocks + [packet_block(datagram(at), at) for at in range(count)])


@pytest.mark.parametrize("count", [50, MAX_INTERFACES])
@pytest.mark.parametrize("name", ["", "eth0", "veth{}"])
def test_each_interface_gives_its_flow(flows, tmp_path, count, name):
    options = "--model", "none", "--report", tmp_path / "report.html"
    assert len(flows(with_interfaces(count, name), *options)) == count


def test_each_section_gives_its_flow(flows):
    parts = [section() + interface(f"veth{at}") + packet_block(datagram(at)) for at in range(9000)]
    assert len(flows(b"".join(parts), "--model", "none")) == 9000


def test_a_packet_on_fifty_interfaces_counts_once(flows):
    copies = [packet_block(datagram(0), number) for number in range(50)]
    (row,) = flows(section() + interface() * 50 + b"".join(copies))
    assert row["fwd_pkt_cnt"] == 1


def test_past_the_limit_the_rest_is_refused_and_not_called_damaged(nidsd, save, tmp_path):
    capture = save(with_interfaces(3) + interface() * MAX_INTERFACES)
    result = nidsd("-r", capture, "--flows", tmp_path / "flows.csv")
    assert result.status == 1
    assert f"{capture}: a section has more than 16,384 interfaces" in result.stderr
    assert len(read_rows((tmp_path / "flows.csv").read_text())) == 3
