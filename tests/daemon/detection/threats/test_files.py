"""What each kind of file lists, and which files are refused."""

import gzip
import io
import os
import zipfile
from ipaddress import ip_address, ip_network

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nidsd.daemon.detection.threats.files import read_list
from nidsd.daemon.detection.threats.table import is_bogon
from nidsd.daemon.detection.threats.trigger import ListedContacts
from nidsd.daemon.inventory.inventory import Inventory
from nidsd.features.errors import NidsdError
from tests.daemon.detection.threats import exports

SERVERS = [
    *("198.51.100.9 443", "198.51.100.9 8080", "198.51.100.10 8080", "203.0.113.200 80"),
    *("2001:db8::bad 443", "2001:db8:bad::1 443", "10.1.2.3 80", "100.64.0.1 80"),
    *("c2.evil.example 443", "a.c2.evil.example 443", "evil.example 443", "www.evil.example 443"),
    *("code.example 443", "one.test 80", "two.test 80", "xn--bcher-kva.example 80"),
    *("blog.example 443", "tracker.example 443", "customer.provider.example 443"),
]
ONE_PORT, EVERY_PORT, C2 = SERVERS[:1], SERVERS[:2], ["c2.evil.example 443"]
FEODO_LISTS = [*ONE_PORT, "198.51.100.10 8080"]
DROP_LISTS = [*SERVERS[:3], "2001:db8:bad::1 443"]
PLAIN_LISTS = [*SERVERS[:5], *C2]


@pytest.fixture
def read(save):
    return lambda content, room=1000, **more: read_list(
        str(save(content, "list")), "list", room, 1, **more
    )


def listed_in(found, servers=SERVERS):
    trigger = ListedContacts(print)
    trigger.use([found.table], Inventory([], 0))

    def is_listed(host, port):
        if host[-1].isdigit() or ":" in host:
            return trigger.listing_of_address(ip_address(host), int(port), True)
        return trigger.listing_of_name(host, int(port))

    return [server for server in servers if is_listed(*server.split())]


def zipped(**files):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return content.getvalue()


def rows_alone(export):
    return "".join(line for line in export.splitlines(True) if line[1].isdigit())


LISTS = {
    "plain": (exports.PLAIN, PLAIN_LISTS),
    "feodo": (exports.FEODO, FEODO_LISTS),
    "feodo json": (exports.FEODO_JSON, FEODO_LISTS),
    "feodo rows": (rows_alone(exports.FEODO), FEODO_LISTS),
    "threatfox": (exports.THREATFOX, ONE_PORT + C2),
    "threatfox json": (exports.THREATFOX_JSON, ONE_PORT + C2),
    "threatfox rows": (rows_alone(exports.THREATFOX), ONE_PORT + C2),
    "urlhaus": (exports.URLHAUS, ["198.51.100.9 8080"]),
    "urlhaus rows": (rows_alone(exports.URLHAUS), ["198.51.100.9 8080"]),
    "drop": (exports.DROP, DROP_LISTS),
    "drop text": (exports.DROP_TEXT, DROP_LISTS),
    "hosts": (exports.HOSTS, [*C2, "one.test 80", "two.test 80"]),
    "adblock": (exports.ADBLOCK, [*C2, "a.c2.evil.example 443", "evil.example 443"]),
    "rpz": (exports.RPZ, [*C2, "a.c2.evil.example 443", "one.test 80"]),
    "zeek": (exports.ZEEK, EVERY_PORT + C2),
    "misp": (exports.MISP, ONE_PORT + C2),
}
SAVINGS = {
    "as it is": str.encode,
    "windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "no last newline": lambda text: text.rstrip("\n").encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
    "zip": lambda text: zipped(full=text),
}


@pytest.mark.parametrize("name", LISTS)
def test_each_format_lists_its_servers_however_it_is_saved(read, name):
    text, servers = LISTS[name]
    for saving, encode in SAVINGS.items():
        found = read(encode(text))
        assert (listed_in(found), found.doubt) == (servers, ""), saving


@pytest.mark.parametrize(
    ("line", "servers"),
    [
        ("C2.Evil.Example.", C2),
        ("  c2[.]evil(.)example  # defanged", C2),
        ("198.51.100[.]9[:]443", ONE_PORT),
        ("hxxps://c2[.]evil[.]example/", C2),
        ("c2.evil.example:443", C2),
        ("c2.evil.example:80", []),
        ("c2.evil.example,seen in January", C2),
        ("198.51.100.9\t7", EVERY_PORT),
        ("198.51.100.9#scanner", EVERY_PORT),
        ("::ffff:198.51.100.9", EVERY_PORT),
        ("[2001:DB8::bad]:443", ["2001:db8::bad 443"]),
        ("198.51.100.8-198.51.100.9", EVERY_PORT),
        ("198.51.100.8/31", EVERY_PORT),
        ("bücher.example", ["xn--bcher-kva.example 80"]),
        ("*.c2.evil.example", ["a.c2.evil.example 443"]),
        ("Domain\nc2.evil.example", C2),
        ("ip;port\n198.51.100.9;443\n;", ONE_PORT),
        ("https://code.example/someone", []),
        ("https://code.example/?user=someone", []),
        ("https://code.example/#someone", []),
        ("https://code.example/;someone", []),
        ("code.example/someone", []),
        ("https://code.example@c2.evil.example/", C2),
        ("10.0.0.0/8\n100.64.0.0/10\n0.0.0.0/0\n::/0\n224.0.0.0/3", []),
        ("100.0.0.0/8", []),
        (f"/gate.php\n{'ab' * 16}", []),
        ('id,ioc_value,ioc_type\n1," ""c2.evil.example"""," ""domain"""', C2),
    ],
)
def test_an_entry_lists_what_it_says_and_no_more(read, line, servers):
    found = read(f"{line}\n192.0.2.1\n")
    assert (listed_in(found), found.doubt) == (servers, "")


@pytest.mark.parametrize(
    "line",
    [
        "198.051.100.009",
        "198.51.100.9:99999",
        "198.51.100.9/33",
        "198.51.100.9,443",
        "198.51.100.9 c2.evil.example",
        "198.51.100.9/255.255.255.0",
        "code.example##.advert",
        "code.example is harmless",
        "example",
    ],
)
def test_an_unclear_line_lists_nothing_and_is_named(read, line):
    found = read(f"192.0.2.1\n{line}\n")
    assert found.table.count == 1
    assert found.doubt == f"1 line not understood, such as line 2: {line!r}"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "it is empty"),
        (exports.FEODO[:200], "comments alone"),
        ("\n<!DOCTYPE html>\n<p>\n198.51.100.9\n", "a web page"),
        ("Too many requests\n", "no list of addresses or names; see line 1: 'Too many"),
        ('{"query_status": "unknown_auth_key"}', "unknown_auth_key"),
        (exports.FEODO[:-30], "cut short, in line 8"),
        (exports.FEODO.partition(',"8080"')[0], "cut short, in line 8"),
        (exports.DROP[:80], "cut short"),
        (exports.FEODO_JSON[:-3], "cut short"),
        ("198.51.100.9\n198.51.", "cut short, in line 2"),
        (exports.PLAIN + "\0" * 4096, "half-written"),
        (gzip.compress(exports.PLAIN.encode(), mtime=0)[:-12], "cannot be unpacked"),
        (zipped(full=exports.PLAIN)[:-30], "cannot be unpacked"),
        (zipped(one="", two=""), "the archive has 2 files"),
        (f"2026-01-01 10:00:00,{'ab' * 20},Made Up C&C\n", "no files or certificates"),
        ("a" * 100_000, "longer than 65,536"),
        ("".join(f"n{number}.test\n" for number in range(1001)), "entries in all"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_file_that_is_no_list_is_refused_with_the_cause(read, content, cause):
    with pytest.raises(NidsdError, match=r"^threat list \S+/list: ") as refusal:
        read(content)
    assert cause in str(refusal.value)


def test_an_export_may_be_empty_but_may_not_lose_its_closing_line(read):
    assert read(exports.FEODO.partition('"2026')[0] + "# END 0 entries\n").table.count == 0
    for export in exports.FEODO, exports.THREATFOX, exports.DROP:
        assert read(export, had_end=True).has_end
        with pytest.raises(NidsdError, match="lacks the closing line"):
            read("".join(export.splitlines(True)[:-1]), had_end=True)
        assert "may be cut short" in read("".join(export.splitlines(True)[:-1])).doubt
    assert read(exports.PLAIN, had_end=True).table.count == 5


def test_a_file_that_grows_while_it_is_read_is_refused(read, tmp_path):
    def grow():
        os.utime(tmp_path / "list", ns=(1, 1))

    with pytest.raises(NidsdError, match="it is being written"):
        read("198.51.100.9\n" * 500, pause=grow)


@given(st.ip_addresses(), st.integers(16, 128), st.integers(0, 127))
def test_a_network_holds_what_python_says_it_does(read, address, bits, flipped):
    network = ip_network((address, min(bits, address.max_prefixlen)), strict=False)
    other = type(address)(int(address) ^ 1 << flipped % address.max_prefixlen)
    trigger = ListedContacts(print)
    trigger.use([read(f"{network.exploded}\n").table], Inventory([], 0))
    for host in address, other, network.network_address, network.broadcast_address:
        is_listed = host in network and not is_bogon(host.packed)
        assert bool(trigger.listing_of_address(host, 80, True)) == is_listed


@given(st.sampled_from(list(LISTS)), st.data())
def test_a_damaged_file_is_read_or_refused(read, name, data):
    text = LISTS[name][0]
    for _ in range(8):
        at, size = data.draw(st.integers(0, len(text))), data.draw(st.integers(0, 9))
        piece = data.draw(st.text('",;:/#[]{}\\|* \t\n0a.²é\x85\u2028', max_size=3))
        text = text[:at] + piece + text[at + size :]
        try:
            assert read(text).table.count <= 2 * len(text.splitlines()) + 2
        except NidsdError as refusal:
            assert "\n" not in str(refusal)
