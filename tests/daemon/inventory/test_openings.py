"""The JA4 fingerprint and the HTTP method in findings."""

import json
from hashlib import sha256

import jsonschema
import pytest

from tests.features.names.messages import in_records, offering
from tests.features.names.quic_packets import initials
from tests.messages import LAPTOP, STRANGER, end, visit, with_macs
from tests.paths import ROOT
from tests.running import records_in
from tests.traffic import conversation, udp

CIPHERS, EXTENSIONS, NONE = "8daaf6152771", "e5627efa2ab1", "000000000000"
EXAMPLE = f"t13d1516h2_{CIPHERS}_{EXTENSIONS}"  # these values are the specification's
USUAL = offering.__defaults__
CONNECT = b"CONNECT example.com:443 HTTP/1.1\r\n\r\n"
SCHEMA = json.loads((ROOT / "docs/alert.schema.json").read_text())


@pytest.fixture
def opening(nidsd, save, tmp_path, any_beacon):
    """The two fields of the lead for a laptop's check-ins."""

    def of(packets, *options):
        capture = save(with_macs(packets, {LAPTOP: "02:00:00:00:00:42"}))
        assert nidsd("-r", capture, "--leads", tmp_path / "leads", *options).status == 0
        leads = records_in((tmp_path / "leads").read_text())
        lead = next(one for one in leads if one["dest_ip"] == STRANGER)
        jsonschema.validate(lead, SCHEMA)
        return {key: text for key, text in lead["nidsd"].items() if key in ("ja4", "http_method")}

    return of


def checking_in(*turns):
    return [one for n in range(40) for one in visit(60 * n, STRANGER, turns=(*turns, 300))]


def digest(text):
    return sha256(text.encode()).hexdigest()[:12]


MANY = ",".join(f"{code:04x}" for code in range(1, 151))
HELLOS = {
    "the example": (offering(), EXAMPLE),
    "in records": (in_records(offering(), 7), EXAMPLE),
    "the longest name": (offering(name=b"a." * 126 + b"com"), EXAMPLE),
    "grease": (
        offering(*(f"0a0a,{codes},fafa" for codes in USUAL[:4])),
        EXAMPLE,
    ),
    "no algorithms": (offering(algorithms=""), f"t13d1516h2_{CIPHERS}_6d807ffa2a79"),
    "no name": (offering(extensions=USUAL[1].replace("0000", "")), f"t13i1515h2{EXAMPLE[10:]}"),
    "nothing": (offering("", ""), f"t12i000000_{NONE}_{NONE}"),
    "nothing to hash": (offering(extensions="0010,0000"), f"t12d1502h2_{CIPHERS}_{NONE}"),
    "an old version": (offering(versions="0301"), f"t10{EXAMPLE[3:]}"),
    "an unknown version": (offering(versions="7f1c,0303"), f"t00{EXAMPLE[3:]}"),
    "like grease": (offering("0a1a"), f"t13d0116h2_{digest('0a1a')}_{EXTENSIONS}"),
    "many ciphers": (offering(MANY), f"t13d9916h2_{digest(MANY)}_{EXTENSIONS}"),
    **{
        f"protocol {text}": (offering(protocol=protocol), f"t13d1516{text}{EXAMPLE[10:]}")
        for text, protocol in {
            "h1": b"http/1.1",
            "xx": b"x",
            "00": b"",
            "ab": b"\xab",
            "3d": b"01\xab\xcd",
            "01": b"0\xab\xcd1",
        }.items()
    },
}


@pytest.mark.parametrize(("hello", "ja4"), HELLOS.values(), ids=HELLOS)
def test_a_hello_gives_its_fingerprint(opening, hello, ja4):
    assert opening(checking_in(hello)) == {"ja4": ja4}


@pytest.mark.parametrize(
    ("turns", "fields"),
    [
        ((offering()[:150], 0, offering()[150:]), {"ja4": EXAMPLE}),
        ((offering()[:150],), {}),
        ((offering(f"{MANY},{MANY}"),), {}),
        ((CONNECT, 40, offering()), {"ja4": EXAMPLE, "http_method": "CONNECT"}),
        ((offering(), offering("0001"), 9), {"ja4": EXAMPLE}),
        ((200, b"GET / HTTP/1.1\r\nHost: a.test\r\n\r\n", 9), {}),
        ((b"GET / HTTP/1.0\n\n",), {"http_method": "GET"}),
        ((b"PUT / HTTP/1.1\r\nHost: [::1]\r\n\r\n",), {"http_method": "PUT"}),
        ((b"POST /" + b"x" * 4200,), {"http_method": "POST"}),
        ((b"OPTIONS * RTSP/1.0\r\nCSeq: 1\r\n\r\n",), {}),
        *(
            (
                (f"{method} / HTTP/1.1\r\nHost: {STRANGER}\r\n\r\n".encode(),),
                {"http_method": method},
            )
            for method in ("GET", "POST", "HEAD", "PUT", "OPTIONS", "DELETE", "PATCH")
        ),
    ],
    ids=lambda value: "-".join(value) if isinstance(value, dict) else "",
)
def test_a_field_is_there_only_if_the_client_itself_gave_all_of_it(opening, turns, fields):
    assert opening(checking_in(*turns)) == fields


def test_a_quic_client_has_its_fingerprint(opening):
    ends, (first,) = (end(LAPTOP), end(STRANGER, 443)), initials(offering()[5:])
    packets = [udp(60 * n, *ends, 90 if n else first) for n in range(40)]
    packets += [udp(60 * n + 0.1, *ends[::-1], 90) for n in range(40)]
    assert opening(packets) == {"ja4": f"q{EXAMPLE[1:]}"}


@pytest.mark.parametrize("noisy", [LAPTOP, "192.168.1.9"])
def test_a_long_connection_keeps_its_fingerprint_in_a_full_table(opening, monkeypatch, noisy):
    monkeypatch.setattr("nidsd.daemon.inventory.openings.MAX_OPENINGS", 64)
    turns, waits = (offering(), 12, *(40, 12) * 40), dict.fromkeys(range(2, 82, 2), 60)
    packets = conversation(0, end(LAPTOP), end(STRANGER, 443), turns, waits)
    for n in range(300):
        other = offering("0001", name=b"other%d.com" % n)
        packets += visit(5 * n, f"203.0.{n % 250}.1", turns=(other, 9), client=noisy)
    assert opening(packets) == {"ja4": EXAMPLE}


def test_without_names_there_is_neither(opening):
    assert opening(checking_in(CONNECT, 40, offering()), "--no-names") == {}
