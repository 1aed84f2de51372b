"""Names in messages that are cut up, out of order, repeated, or among a noisy host's."""

import random
from itertools import count, permutations

import pytest

from tests.features.names.messages import in_records, with_encrypted_hello
from tests.messages import (
    LAPTOP,
    RESOLVER,
    A,
    dns,
    end,
    hello,
    long_hello,
    record,
    visit,
    with_macs,
)
from tests.traffic import SLL2, in_order, pcap, tcp, udp

SERVER, NAME = "203.0.113.5", "late.example.com"
HELLO = long_hello(NAME.encode())
MESSAGES = {
    "hello": HELLO,
    "OpenSSL's hello": hello(NAME),
    "encrypted hello": with_encrypted_hello(HELLO),
    "records": in_records(HELLO, 512),
    "request": b"GET /%s HTTP/1.1\r\nHost: %s\r\n\r\n" % (b"x" * 600, NAME.encode()),
    "to a proxy": b"CONNECT %s:443 HTTP/1.1\r\n\r\n" % NAME.encode(),
}
each_message = pytest.mark.parametrize("message", MESSAGES.values(), ids=MESSAGES)


def spans(message, *cuts):
    return list(zip([0, *cuts], [*cuts, len(message)], strict=True))


def sent(message, spans, *, first=1000, client=LAPTOP, server=f"{SERVER}:443", pace=1e-6):
    """A SYN, and these parts of the message."""
    ends = end(client), server
    return [tcp(0, *ends, "S", seq=first - 1)] + [
        tcp(number * pace, *ends, "A", message[at:until], seq=(first + at) % 2**32)
        for number, (at, until) in enumerate(spans, 1)
    ]


@pytest.fixture
def names(flows):
    def of(capture):
        rows = flows(capture, "--flow-names", "--model", "none")
        ours = [row for row in rows if row["src_addr"] == LAPTOP and row["dst_port"] != 53]
        return [row["server_name"] for row in ours]

    return of


@each_message
@pytest.mark.parametrize("has_syn", [True, False])
def test_the_first_segment_may_have_a_few_bytes(names, message, has_syn):
    cuts = [*([at] for at in range(1, 20)), range(1, len(message))]
    flows = [sent(message, spans(message, *some))[not has_syn :] for some in cuts]
    assert names(pcap(in_order(*flows))) == [NAME] * len(cuts)


@each_message
@pytest.mark.parametrize("link", [1, SLL2])
def test_segments_may_come_in_any_order(names, message, link):
    parts = spans(message, 1, 12, min(517, len(message) - 20))
    flows = [sent(message, order) for order in permutations(parts)]
    assert names(pcap(in_order(*flows), link)) == [NAME] * 24


@each_message
def test_segments_may_repeat_and_overlap_as_their_numbers_wrap(names, message):
    chance, flows = random.Random(0), []
    for _ in range(100):
        parts = spans(message, *sorted(chance.sample(range(1, len(message)), 4)))
        parts += [*chance.sample(parts, 2), sorted(chance.sample(range(len(message)), 2))]
        chance.shuffle(parts)
        flows.append(sent(message, parts, first=2**32 - 20))
    packets = [packet for flow in flows for packet in flow]
    assert names(pcap(packets)) == [NAME] * 100


def test_a_hello_may_be_in_records_of_any_size(names):
    messages = [in_records(HELLO, size) for size in (4, 5, 39, 100, 512, len(HELLO) - 9)]
    flows = [sent(one, spans(one, 1400)) for one in messages]
    assert names(pcap(in_order(*flows))) == [NAME] * len(messages)


def test_a_hello_whose_end_is_lost_gives_the_name_that_came(names):
    message = with_encrypted_hello(HELLO)
    assert names(pcap(sent(message, [(0, 1400), (1400, len(HELLO))]))) == [NAME]
    assert names(pcap(sent(message, [(0, 1400), (1400, len(HELLO) - 1)]))) == [""]


def test_a_request_after_a_lost_one_is_read(names):
    stream = bytes(300) + MESSAGES["request"]
    assert names(pcap(sent(stream, spans(stream, 300, 500)[1:]))) == [NAME]


def test_a_question_in_tcp_may_come_before_its_length(names):
    question, answer = (
        len(one).to_bytes(2) + one for one in (dns(NAME), dns(NAME, A, [record(A, SERVER)]))
    )
    asking = sent(question, spans(question, 2)[::-1], server=f"{RESOLVER}:53")
    client = end(LAPTOP, int.from_bytes(asking[0].ip[20:22]))
    asking.append(tcp(0.1, f"{RESOLVER}:53", client, "A", answer))
    assert names(pcap(asking + visit(1, SERVER))) == [NAME]


@pytest.mark.parametrize("addresses", [1, 250])
@pytest.mark.parametrize("order", [1, -1])
def test_a_noisy_host_displaces_only_its_own_messages(names, addresses, order, monkeypatch):
    """A SYN is one place in a table of 8,192, and half a hello is one in a table of 512.

    Beside a noisy host, a quiet one has two of each set's four places. Three of its ten hellos fall
    into one set for one choice of ports in 150, so the ports must not depend on earlier tests.
    """
    monkeypatch.setattr("tests.messages._ports", count())
    hosts = [f"192.168.2.{1 + number % addresses}" for number in range(20_000)]
    noise = [packet for host in hosts for packet in sent(HELLO, [(0, 60)], client=host)]
    quiet = [sent(HELLO, spans(HELLO, 1400)[::order], pace=1) for _ in range(10)]
    bursts = [packet._replace(at=0.5 + at // 20_000) for at, packet in enumerate(noise)]
    macs = dict.fromkeys(hosts, "02:00:00:00:00:66") | {LAPTOP: "02:00:00:00:00:42"}
    assert names(with_macs(in_order(bursts, *quiet), macs)) == [NAME] * 10


def test_a_busy_file_does_not_displace_the_notes_of_a_quiet_one(names, save, tmp_path):
    noise = udp(0, "192.168.1.9:999", f"{RESOLVER}:53", dns("a.example.org"))
    save(pcap(noise._replace(at=number / 10_000) for number in range(80_000)), "taps/busy.pcap")
    visits = [visit(at, f"203.0.113.{at}", turns=(hello(NAME), 50)) for at in (1, 5, 9)]
    save(pcap(in_order(*visits)), "taps/quiet.pcap")
    assert names(tmp_path / "taps") == [NAME] * 3
