"""The server's name in QUIC's Initial packets."""

import random
import subprocess
import sys
from itertools import permutations

import pytest

from nidsd.features.meter import FlowMeter
from nidsd.features.needs import Needs
from tests.features.names.quic_packets import (
    ACK,
    ACK_WITH_ECN,
    FIRST_ID,
    PING,
    V1,
    V2,
    crypto,
    initial,
    initials,
    keys_of,
    varint,
)
from tests.messages import LAPTOP, end, hello, long_hello, with_macs
from tests.paths import SHARED
from tests.quic_scores import compare
from tests.running import feed
from tests.traffic import ETHERNET, SLL2, in_order, pcap, udp

SERVER, NAME = "203.0.113.5", "late.example.com"
LONG, SHORT = long_hello(NAME.encode())[5:], hello(NAME)[5:]
HEAD, TAIL = crypto(LONG, 0, 1000), crypto(LONG, 1000)
WHOLE, OTHER_ID = initial(crypto(SHORT)), b"the server's id"


def sent(*datagrams, at=0, client=LAPTOP, server=f"{SERVER}:443"):
    """One flow. A datagram in a list is the server's."""
    ends = end(client), server
    return [
        udp(at + n / 1e4, *ends[::-1], *one) if type(one) is list else udp(at + n / 1e4, *ends, one)
        for n, one in enumerate(datagrams)
    ]


@pytest.fixture
def names(flows):
    def of(capture, *options):
        rows = flows(capture, "--flow-names", "--model", "none", *options)
        return [row["server_name"] for row in rows if row["src_addr"] in (LAPTOP, "fd00::1")]

    return of


def counts_of(packets, reads_names=True):
    meter = FlowMeter(lambda batch: None, max_flows=16)
    meter.subscribe(Needs.SIGHTINGS, reads_names)
    feed(meter, packets)
    return {result: count for result, count in meter.decoder.names.counts().items() if count}


@pytest.mark.parametrize(
    ("version", "key"),
    [(V1, "1f369613dd76d5467730efcbe3b1a22d"), (V2, "8b1a0bc121284290a29e0971b5cd045d")],
)
@pytest.mark.parametrize("link", [ETHERNET, SLL2])
def test_both_versions_are_read_on_any_port(names, version, key, link):
    assert keys_of(FIRST_ID, version)[0].hex() == key  # appendix A of RFC 9001 and of RFC 9369
    flows = [
        sent(*initials(message, version=version, width=width), client=client, server=server)
        for message in (SHORT, LONG)
        for width in (1, 2, 3, 4)
        for client, server in [(LAPTOP, f"{SERVER}:4711"), ("fd00::1", "[2001:db8::5]:443")]
    ]
    assert names(pcap(in_order(*flows), link)) == [NAME] * 16


def test_datagrams_may_come_in_any_order(names):
    parts = [initial(crypto(LONG, at, at + 420), at) for at in range(0, len(LONG), 420)]
    flows = [sent(*order) for order in permutations(parts[1:] + parts[:1])]
    assert names(pcap([packet for flow in flows for packet in flow])) == [NAME] * len(flows)


@pytest.mark.parametrize("options", [("--batch-size", 1), ("--threads", 1), ("--threads", 2)])
def test_frames_may_be_shuffled_repeated_and_among_others(names, options):
    chance, packets = random.Random(0), []
    for at in range(50):
        cuts = sorted(chance.sample(range(1, len(LONG)), 11))
        frames = [crypto(LONG, *span) for span in zip([0, *cuts], [*cuts, None], strict=True)]
        frames += [*chance.sample(frames, 2), crypto(LONG, cuts[2] - 1, cuts[3] + 1)]
        frames += [PING, PING, bytes(9), ACK, ACK_WITH_ECN, crypto(b"")]
        chance.shuffle(frames)
        packets += sent(*(initial(b"".join(frames[n::3]), n) for n in range(3)), at=at)
    assert names(pcap(packets), *options) == [NAME] * 50


CONNECTIONS = {
    "coalesced": [initial(HEAD, size=0) + initial(TAIL, 1, size=0) + b"\xd0\0\0\0\1" + bytes(40)],
    "padded outside": [initial(HEAD, size=0).ljust(1200, b"\0"), initial(TAIL, 1)],
    "merged by offloads": [initial(HEAD, size=0).ljust(1200, b"\0") + initial(TAIL, 1)],
    "a new id": [initial(HEAD), [initial(ACK, side="server")], initial(TAIL, 1, to=OTHER_ID)],
    "a retry": [initial(HEAD), *initials(LONG, first_id=OTHER_ID, token=bytes(90))],
    "another version": [initial(HEAD), *initials(LONG, version=V2)],
    "a shortened number": [initial(HEAD, 0x3FF), initial(TAIL, 0x401, width=1)],
    "a forgery between": [initial(HEAD), WHOLE[:-1] + bytes([WHOLE[-1] ^ 1]), initial(TAIL, 1)],
    "a piece far ahead": [initial(HEAD + b"\6" + varint(2**62 - 1) + b"\1x"), initial(TAIL, 1)],
    "a close": [initial(crypto(SHORT) + b"\x1c\0\0\0")],
    "a port used again": [*initials(hello("a.test")[5:], first_id=OTHER_ID), *initials(LONG)],
}


@pytest.mark.parametrize("datagrams", CONNECTIONS.values(), ids=CONNECTIONS)
def test_a_connection_has_its_name(names, datagrams):
    assert names(pcap(sent(*datagrams))) == [NAME]


@pytest.mark.parametrize(
    ("datagrams", "counts"),
    [
        ([WHOLE, [initial(crypto(b"\2"), side="server")], initial(ACK, 1)], {"read": 1}),
        (initials(hello(None)[5:]), {"read": 1}),
        ([initial(crypto(SHORT), size=0)], {}),  # a server would drop it
        ([WHOLE[:4] + b"\2" + WHOLE[5:]], {}),
        ([WHOLE[:5] + b"\x15" + WHOLE[6:]], {"malformed": 1}),
        ([initial(b"", size=1300)[:1250]], {"malformed": 1}),
        ([initial(b"\6\0\x7f\xff")], {"malformed": 1}),
        ([initial(b"\2\0\0" + varint(2**62 - 1))], {"malformed": 1}),
        ([initial(b"\x08" + crypto(SHORT))], {"malformed": 1}),
    ],
)
def test_what_came_of_each_message_is_counted(datagrams, counts):
    assert counts_of(sent(*datagrams)) == counts


def test_a_packet_that_the_capture_has_cut_is_counted(nidsd, save):
    capture = pcap(in_order(*(sent(WHOLE) for _ in range(9))), snap=384)
    assert "names could not be read from 9 of 9" in nidsd("-r", save(capture)).stderr


@pytest.mark.parametrize(("addresses", "allowed"), [(1, 1000), (250, 4000)])
def test_a_noisy_host_uses_up_only_its_own_allowance(names, addresses, allowed):
    hosts = [f"192.168.2.{1 + number % addresses}" for number in range(13_000)]
    noise = [packet for host in hosts for packet in sent(WHOLE, client=host)]
    assert counts_of(noise) == {"read": allowed, "over_cap": len(noise) - allowed}
    later = [packet._replace(at=1) for packet in noise[:9]]
    assert counts_of(noise + later)["read"] == allowed + 9
    macs = dict.fromkeys(hosts, "02:00:00:00:00:66") | {LAPTOP: "02:00:00:00:00:42"}
    assert names(with_macs(noise + sent(*initials(LONG), at=0.5), macs)) == [NAME]


def test_without_names_nothing_is_read():
    assert counts_of(sent(WHOLE), reads_names=False) == {}


@pytest.mark.parametrize(("datagram", "is_loaded"), [(WHOLE, True), (bytes(1200), False)], ids="ab")
def test_cryptography_is_imported_only_for_an_initial(save, datagram, is_loaded):
    program = "import sys; from nidsd.daemon.cli.main import main; main(sys.argv[1:]);"
    program += "print('cryptography' in sys.modules)"
    command = [sys.executable, "-c", program, "-r", save(pcap(sent(datagram)))]
    assert subprocess.check_output(command, text=True) == f"{is_loaded}\n"


@pytest.mark.needs("shared", "tshark")
@pytest.mark.parametrize("name", ["MClotuche__15", "himinocha__01", "Raphh1__01"])
def test_real_connections_have_tsharks_names(name):
    pairs = compare(SHARED / f"everyday/benign/{name}.pcap.gz")
    assert len(pairs) > 5
    assert [(theirs, ours) for theirs, ours in pairs if ours != {theirs}] == []
