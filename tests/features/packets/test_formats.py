"""Link types, tunnels and file formats."""

import csv
import subprocess
from functools import reduce

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scapy.layers.inet import IP, fragment

from tests.paths import SHARED
from tests.running import metered, pick, rows_of
from tests.traffic import CLIENT, RAW, SERVER, Sent, conversation, in_order, pcap, pcapng, scan, udp
from tests.wrappings import LINKS, OUTER, TUNNELS, aggregate, ether, nflog, over_udp

PACKETS = conversation() + conversation(1, "[2001:db8::1]:40000", "[2001:db8::2]:80")
SAMPLES = sorted(path.name for path in (SHARED / "formats").glob("*.pcap*")) or ["none at hand"]
WRAPPED = LINKS | {name: (RAW, wrap) for name, wrap in TUNNELS.items()}


def wrapped(packets, *tunnels):
    return [Sent(at, reduce(lambda ip, name: TUNNELS[name](ip), tunnels, ip)) for at, ip in packets]


def ends(protocol, *halves):
    return int(protocol), frozenset([(halves[0], int(halves[1])), (halves[2], int(halves[3]))])


@pytest.mark.needs("shared")
@pytest.mark.parametrize("name", SAMPLES)
def test_a_public_sample_gives_its_conversations(nidsd, flows, name):
    with (SHARED / "formats/conversations.csv").open() as file:
        expected = {ends(*row[1:]) for row in csv.reader(file) if row[0] == name}
    columns = "ip_prot", "src_addr", "src_port", "dst_addr", "dst_port"
    found = {ends(*pick(row, *columns)) for row in flows(SHARED / "formats" / name)}
    assert expected <= found
    assert [one for one in found - expected if any(port for _, port in one[1])] == []
    if not found:
        assert "no IP packet" in nidsd("--pcap", SHARED / "formats" / name).stderr


@pytest.mark.needs("tshark")
@pytest.mark.parametrize("name", WRAPPED)
def test_each_wrapping_is_real_and_changes_no_row(flows, save, name):
    path = save(pcap(PACKETS, *WRAPPED[name]))
    assert flows(path) == rows_of(PACKETS)
    command = "tshark", "-r", path, "-T", "fields", "-e", "tcp.len"
    lengths = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert lengths.split() == ["0", "0", "0", "100", "200", "0", "0", "0"] * 2


def test_nflog_from_a_big_endian_machine(flows):
    assert flows(pcap(PACKETS, 239, lambda ip: nflog(ip, ">"), order=">")) == rows_of(PACKETS)


@given(
    st.sampled_from(list(LINKS)),
    st.lists(st.sampled_from(list(TUNNELS)), max_size=5),
    st.integers(1, 20),
)
def test_any_nesting_and_batch_size_change_no_row(flows, link, tunnels, batch_size):
    capture = pcap(wrapped(PACKETS, *tunnels), *LINKS[link])
    assert flows(capture, "--batch-size", batch_size) == rows_of(PACKETS)


@given(st.sampled_from(list(WRAPPED)), st.integers(1, 200))
def test_at_any_snap_length_each_packet_is_used_or_skipped(nidsd, save, name, snap):
    result = nidsd("--pcap", save(pcap(PACKETS, *WRAPPED[name], snap=snap)))
    used, skipped = (
        int(result.stderr.split(f" {word}")[0].split()[-1]) for word in ("used", "skipped")
    )
    assert (result.status, used + skipped) == (0, len(PACKETS))


@given(st.sampled_from([pcap, pcapng]), st.data())
def test_a_file_cut_anywhere_gives_all_before_the_cut(flows, write, data):
    whole = write(PACKETS)
    cut = data.draw(st.integers(len(write([])), len(whole)))
    kept = max(count for count in range(len(PACKETS) + 1) if len(write(PACKETS[:count])) <= cut)
    assert flows(whole[:cut]) == rows_of(PACKETS[:kept])


def test_nesting_past_the_limit_is_skipped_and_counted():
    assert rows_of(wrapped(PACKETS, *["in ipv4"] * 9)) == rows_of(PACKETS)
    meter, rows = metered(wrapped(PACKETS, *["in ipv4"] * 11))
    assert (rows, meter.skips()["too_deep"]) == ([], len(PACKETS))


@given(st.sampled_from([4789, 8472, 6081, 2152, 37008]), st.binary(max_size=120))
def test_a_payload_that_only_uses_a_tunnels_port_stays_udp(port, payload):
    (row,) = rows_of([Sent(0, over_udp(port, payload))])
    assert pick(row, "src_addr", "dst_port", "pkt_len_max") == (OUTER["src"], port, len(payload))


def test_a_tunnel_with_no_ip_inside_is_a_flow_of_its_own():
    arp = b"\x08" + bytes(7) + bytes(12) + b"\x08\x06" + bytes(28)
    assert rows_of([Sent(0, over_udp(4789, arp))])[0]["dst_port"] == 4789


def test_fragments_of_a_tunnel_belong_to_the_flow_inside():
    (whole,) = wrapped([udp(0, CLIENT, SERVER, 1400)], "gtp-u")
    (row,) = rows_of([Sent(0, bytes(piece)) for piece in fragment(IP(whole.ip), 600)])
    assert pick(row, "dst_port", "fwd_pkt_cnt", "fwd_pkt_len_tot") == (80, 3, 1400)


def test_the_same_addresses_in_other_vlans_or_tunnels_are_one_flow(flows):
    """The two directions of a conversation often travel in different ones."""
    tags = iter(range(1, 99))

    def tag(ip):
        return ether(ip)[:12] + b"\x81\0\0" + bytes([next(tags)]) + ether(ip)[12:]

    assert flows(pcap(PACKETS, frame=tag)) == rows_of(PACKETS)
    mixed = in_order(wrapped(PACKETS[::2], "gre"), wrapped(PACKETS[1::2], "vxlan"))
    assert rows_of(mixed) == rows_of(PACKETS)


@pytest.mark.parametrize(("tunnel", "port"), [("vxlan", 4789), ("tzsp", 37008)])
def test_tunnels_may_stay_shut(flows, tunnel, port):
    (row,) = flows(pcap(wrapped(PACKETS, tunnel)), "--no-tunnels")
    assert pick(row, "dst_port", "fwd_pkt_cnt") == (port, 16)


@pytest.mark.parametrize(
    "extras",
    [{}, {"lead": bytes(2)}, {"lead": bytes(8)}, {"mesh": b"\0\x1f\1\2\3\4"}],
    ids=["plain", "padded", "decrypted", "mesh"],
)
def test_every_packet_of_an_aggregated_wifi_frame_is_read(flows, extras):
    """They are more than a batch holds."""
    groups = [[udp(n, CLIENT, f"10.0.0.2:{k}", k) for k in range(1, 41)] for n in range(110)]
    frame = aggregate([one.ip for one in groups[0]], **extras) + b"FCS!"
    capture = pcap([Sent(n, frame) for n in range(110)], 105, bytes)
    assert flows(capture) == rows_of(in_order(*groups))


def test_an_aggregates_packets_share_its_length_and_are_bounded(nidsd, flows, save):
    frame = aggregate([udp(0, CLIENT, SERVER).ip] * 5)
    (row,) = flows(pcap([Sent(0, frame)], 105, bytes), "--flow-format", "cicflowmeter")
    assert pick(row, "tot_fwd_pkts", "totlen_fwd_pkts") == (5, len(frame))
    endless = pcap([Sent(0, aggregate([udp(0, CLIENT, SERVER).ip] * 300))], 105, bytes)
    assert "256 used, 1 skipped (too_deep 1)" in nidsd("--pcap", save(endless)).stderr


def test_an_alert_names_the_outermost_tunnel(nidsd, save):
    (alert,) = nidsd("--pcap", save(pcap(wrapped(scan(ports=100), "in ipv6", "gre")))).alerts
    assert alert["src_ip"] == "10.0.0.66"
    assert alert["tunnel"] == {"src_ip": OUTER["src"], "dest_ip": OUTER["dst"]}


def test_rotated_files_in_any_order_are_one_stream(flows, save, tmp_path):
    for name, part in {"c": PACKETS[:3], "b": PACKETS[3:10], "a": PACKETS[10:]}.items():
        save((pcapng if name == "b" else pcap)(part), f"rotated/{name}")
    save("notes", "rotated/README")
    assert flows(tmp_path / "rotated") == rows_of(PACKETS)


def test_files_of_each_direction_are_merged(flows, save):
    one, other = save(pcap(PACKETS[::2]), "one"), save(pcap(PACKETS[1::2]), "other")
    assert flows(one, "--pcap", other) == rows_of(PACKETS)
