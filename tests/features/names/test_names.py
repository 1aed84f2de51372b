"""The server's name in flow rows: where it comes from, and that it stays text."""

import json
import subprocess

import pytest

import nidsd as library
from tests.features.names.messages import HTTPS, SVCB, announcement, binding, with_encrypted_hello
from tests.messages import (
    AAAA,
    LAPTOP,
    RESOLVER,
    A,
    dns,
    end,
    hello,
    long_hello,
    lookup,
    record,
    visit,
    with_macs,
)
from tests.paths import SHARED
from tests.running import read_rows
from tests.traffic import conversation, in_order, pcap, scan, tcp, udp

SERVER = "203.0.113.5"


@pytest.fixture
def names(flows):
    def of(packets, *options):
        rows = flows(pcap(in_order(packets)), "--flow-names", "--model", "none", *options)
        return [row["server_name"] for row in rows if row["dst_port"] != 53]

    return of


def in_segments(message, *cuts, port=443):
    ends, starts = (end(LAPTOP), end(SERVER, port)), [0, *cuts]
    pieces = zip(starts, [*cuts, None], strict=True)
    return [tcp(at / 1e6, *ends, "A", message[at:until], seq=1 + at) for at, until in pieces]


@pytest.mark.parametrize(
    ("first_turn", "name"),
    [
        (hello("Shop.Example.com"), "shop.example.com"),
        (hello(None), ""),
        (b"GET / HTTP/1.1\r\nAccept: */*\r\nhOsT:  example.org:8080\r\n\r\n", "example.org"),
        (b"POST / HTTP/1.0\r\nX-Host: no\r\n\r\nHost: in.the.body\r\n", ""),
        (b"GET / HTTP/1.1\r\nHost: 203.0.113.5\r\n\r\n", ""),
        (b"GET / HTTP/1.1\r\nHost: [2001:db8::1]:80\r\n\r\n", ""),
        (b"GET / HTTP/1.1\r\nHost: " + b"a" * 300 + b"\r\n\r\n", ""),
    ],
    ids=["tls", "no name", "http", "body", "address", "six", "too long"],
)
def test_a_flow_gives_its_own_name_on_any_port(names, first_turn, name):
    assert names(visit(0, SERVER, 4711, (first_turn, 50))) == [name]


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("GET http://Real.example/a@b", "real.example"),
        ("OPTIONS HTTPS://real.example:8443?x", "real.example"),
        ("PUT ftp://user.example:secret@real.example", "real.example"),
        ("CONNECT real.example:443", "real.example"),
        ("GET http://203.0.113.5/", ""),
        ("GET http://[2001:db8::1]/", ""),
        ("GET /go?to=http://other.example/", "host.example"),
        ('CONNECT {"verbose":false} \r\nPING', ""),
    ],
)
def test_a_requests_target_beats_its_host(names, line, name):
    request = f"{line} HTTP/1.1\r\nHost: host.example\r\n\r\n".encode()
    assert names(visit(0, SERVER, 3128, (request, 50))) == [name]


@pytest.mark.needs("shared")
def test_the_recorded_hello_over_several_records_has_its_name(flows):
    rows = flows(SHARED / "situations/hello-over-several-records.pcap.gz", "--flow-names")
    assert {row["server_name"] for row in rows} == {"www.example.org"}


@pytest.mark.parametrize(
    "hosts",
    [
        [("nas.local", "fe80::66"), ("nas.local", LAPTOP)],
        [("printer.local", "192.168.1.9"), ("nas.local", "fe80::66"), ("nas.local", LAPTOP)],
    ],
)
def test_an_announcement_names_its_sender_wherever_that_record_is(nidsd, save, hosts):
    packets = [udp(0, end(LAPTOP, 5353), "224.0.0.251:5353", announcement(*hosts))]
    capture = with_macs(packets + scan(1, LAPTOP, "192.168.1.10"), {LAPTOP: "02:00:00:00:00:42"})
    alert = json.loads(nidsd("-r", save(capture), "--alerts", "-").stdout.splitlines()[0])
    assert alert["nidsd"]["src_device"]["name"] == "nas"


def test_a_hello_may_be_cut_anywhere(names):
    message = long_hello(b"late.example.com")
    cuts = [
        [4],
        [44],
        [1448],
        [600, 1200],
        *([at] for at in range(len(message) - 26, len(message))),
    ]
    packets = [packet for some in cuts for packet in in_segments(message, *some)]
    assert names(packets) == ["late.example.com"] * len(cuts)


def test_a_message_past_the_limit_is_given_up(names):
    request = b"GET / HTTP/1.1\r\nCookie: " + b"a" * 4100 + b"\r\nHost: example.org\r\n\r\n"
    assert names(in_segments(request, 1400, 2800, 4100, port=80)) == [""]


def test_else_the_clients_own_look_up_names_it(names):
    other, six = "192.168.1.7", "2001:db8::5"
    packets = lookup(0, "a.example.com", "203.0.113.4", SERVER, alias="cdn.example.net")
    packets += lookup(1, "b.example.org", SERVER, client=other) + lookup(
        1, "six.test", six, kind=AAAA
    )
    packets += visit(2, SERVER) + visit(3, SERVER, client=other) + visit(4, six, client="fd00::1")
    assert names(packets) == ["a.example.com", "b.example.org", "six.test"]


@pytest.mark.parametrize("kind", [HTTPS, SVCB])
def test_address_hints_are_addresses_of_the_name(names, kind):
    six = "2001:db8::5"
    packets = lookup(0, "a.example.com", binding("203.0.113.4", SERVER, six), kind=kind)
    packets += visit(1, SERVER) + visit(2, six, client="fd00::1") + visit(3, "203.0.113.6")
    assert names(packets) == ["a.example.com", "a.example.com", ""]


@pytest.mark.parametrize("outer", ["cover.example", "b.example.org"])
def test_an_encrypted_hellos_own_name_counts_only_if_it_was_looked_up(names, outer):
    packets = lookup(0, "b.example.org", SERVER) + lookup(1, "a.example.com", SERVER)
    packets += visit(2, SERVER, turns=(with_encrypted_hello(long_hello(outer.encode())), 50))
    assert names(packets) == ["a.example.com" if outer == "cover.example" else outer]


def test_a_connection_met_midway_has_its_name_whoever_speaks_first(flows):
    packets = [
        *lookup(0, "push.example.com", SERVER),
        tcp(1, end(SERVER, 443), end(LAPTOP), "A", 9),
    ]
    assert flows(pcap(packets), "--flow-names")[-1]["server_name"] == "push.example.com"


def test_dns_over_tcp_is_read(names):
    question, answer = dns("example.com"), dns("example.com", A, [record(A, SERVER)])
    turns = len(question).to_bytes(2), 0, question, len(answer).to_bytes(2) + answer
    asking = conversation(0, end(LAPTOP), end(RESOLVER, 53), turns)
    assert names(asking + visit(1, SERVER)) == ["example.com"]


def test_an_address_in_the_second_segment_of_an_answer_is_read(names):
    question, answer = dns("example.com"), dns("example.com", A, [record(A, SERVER)])
    framed = len(answer).to_bytes(2) + answer
    turns = len(question).to_bytes(2) + question, framed[:-9], 0, framed[-9:]
    asking = conversation(0, end(LAPTOP), end(RESOLVER, 53), turns)
    assert names(asking + visit(1, SERVER)) == ["example.com"]


def test_an_answer_that_nobody_asked_for_names_nothing(names):
    assert names(lookup(0, "bank.example.com", SERVER)[1:] + visit(1, SERVER))[0] == ""


def test_a_pointer_loop_is_malformed(names):
    looping = dns("x")[:12] + b"\xc0\x0c" + bytes(4)
    assert names([udp(0, end(LAPTOP), end(RESOLVER, 53), looping), *visit(1, SERVER)]) == [""]


@pytest.mark.parametrize("batch_size", [1, 960])
def test_a_row_has_the_name_of_its_own_moment(names, batch_size):
    packets = visit(0, SERVER) + lookup(5, "a.test", SERVER) + visit(6, SERVER)
    packets += lookup(9, "b.test", SERVER) + visit(10, SERVER)
    assert names(packets, "--batch-size", batch_size) == ["", "a.test", "b.test"]


def test_a_hostile_name_stays_text_in_every_format(nidsd, save, tmp_path):
    capture = save(pcap(in_segments(long_hello(b'=cmd|"x",\n\x1b[2J\xff'))))
    text = '=cmd|"x",\\n\\x1b[2j\\xff'
    for name in ("rows.csv", "rows.jsonl"):
        assert nidsd("-r", capture, "--flows", tmp_path / name, "--flow-names").status == 0
    assert json.loads((tmp_path / "rows.jsonl").read_text())["server_name"] == text
    assert read_rows((tmp_path / "rows.csv").read_text())[0]["server_name"] == "'" + text
    assert library.read_flows(capture, names=True)["server_name"].to_pylist() == [text]


def test_flow_names_need_names(nidsd):
    options = "-r", "x", "--flows", "x.csv", "--flow-names", "--no-names"
    assert "needs names" in nidsd(*options).complaint(2)


@pytest.mark.needs("shared", "tshark")
@pytest.mark.parametrize("name", ["hugodel07__LINFO1341-DiscordK", "hashsploit__packet-captures"])
def test_hellos_and_requests_give_tsharks_names(flows, name):
    path = SHARED / f"named/benign/{name}.pcap.gz"
    fields = "tcp.srcport", "tcp.dstport", "tls.handshake.extensions_server_name", "http.host"
    wanted = 'tcp && (tls.handshake.extensions_server_name || http.host matches "^[^:]*[a-z]")'
    command = ["tshark", "-nr", path, "-Y", wanted, "-Tfields", *(f"-e{one}" for one in fields)]
    lines = subprocess.run(command, capture_output=True, check=True, text=True).stdout.splitlines()
    theirs = {(float(a), float(b), c.lower().split(":")[0]) for a, b, c in map(str.split, lines)}
    rows = flows(path, "--flow-names", "--model", "none")
    assert len(theirs) > 20
    assert theirs <= {(row["src_port"], row["dst_port"], row["server_name"]) for row in rows}
