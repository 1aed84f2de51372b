"""The report's incidents, leads and devices, and the files that they came from."""

import json
import re
import struct
from html.parser import HTMLParser
from ipaddress import ip_address

import pytest

from nidsd.daemon.outputs.report import findings as kept
from nidsd.daemon.outputs.report import page as report
from tests.daemon.outputs.report.pages import beacon, findings, report_of, section, table, text_of
from tests.traffic import (
    CLIENT,
    conversation,
    ethertype,
    in_order,
    ip,
    pcap,
    pcapng,
    scan,
    tcp,
)

MAC = "00:1b:63:00:00:07"  # one of Apple's

pytestmark = pytest.mark.usefixtures("any_beacon")


def with_mac(packet):
    """10.0.0.7 has MAC, and the others none."""
    is_its = packet[12:16] in (ip_address("10.0.0.7").packed, bytes(4))
    mac = bytes.fromhex(MAC.replace(":", "")) if is_its else bytes(6)
    return bytes(6) + mac + ethertype(packet) + packet


def datagram(at, source, target, body):
    ports = (int(end.rpartition(":")[2]) for end in (source, target))
    return ip(at, source, target, 17, struct.pack("!HHH2x", *ports, 8 + len(body)) + body)


def dhcp_request(at, name):
    head = b"\1\1\6\0" + bytes(24) + bytes.fromhex(MAC.replace(":", "")) + bytes(202)
    options = b"\x63\x82\x53\x63\x35\1\3\x0c" + bytes([len(name)]) + name + b"\xff"
    return datagram(at, "0.0.0.0:68", "255.255.255.255:67", head + options)


def lookup(at, name, address):
    labels = b"".join(bytes([len(label)]) + label for label in name.split(b"."))
    question = labels + b"\0\0\1\0\1"
    answer = b"\xc0\x0c\0\1\0\1\0\0\1\0\0\4" + ip_address(address).packed
    ends = "10.0.0.7:5000", "10.0.0.53:53"
    return [
        datagram(at, *ends, struct.pack("!6H", 7, 0x100, 1, 0, 0, 0) + question),
        datagram(
            at + 0.01, *ends[::-1], struct.pack("!6H", 7, 0x8180, 1, 1, 0, 0) + question + answer
        ),
    ]


def hello(at, name, ends=("10.0.0.7:6000", "203.0.113.6:443")):
    def sized(width, body):
        return len(body).to_bytes(width) + body

    extension = b"\0\0" + sized(2, sized(2, b"\0" + sized(2, name)))
    body = b"\3\3" + bytes(33) + sized(2, b"\x13\1") + b"\1\0" + sized(2, extension)
    record = b"\x16\3\1" + sized(2, b"\1" + sized(3, body))
    packets = conversation(at, *ends, turns=(len(record), 100))
    packets[3] = packets[3]._replace(ip=packets[3].ip[: -len(record)] + record)
    return packets


def named_beacon(device=b"kitchen", server=b"api.example.com"):
    return in_order([dhcp_request(0, device)], lookup(1, server, "203.0.113.5"), beacon(at=2))


def test_a_finding_names_its_device_and_domain(nidsd, save, tmp_path):
    capture = save(pcap(named_beacon(), frame=with_mac))
    page = report_of(nidsd, capture, tmp_path, "--device-labels", f"{MAC}=Tablet")
    (lead,) = findings(page, "leads")
    assert f"10.0.0.7, labelled Tablet, calls itself kitchen, MAC {MAC}, made by Apple" in lead
    assert "Domain example.com, as in api.example.com" in lead
    assert "L1 regular check-ins from Tablet (10.0.0.7) to example.com (203.0.113.5)" in text_of(
        section(page, "timeline")
    )
    device, addresses, peers, *_ = table(page, "devices")[0]
    assert device.startswith(f"Tablet 1 lead kitchen, {MAC}, Apple")
    assert (addresses, peers) == ("10.0.0.7", "example.com, 10.0.0.53")


def test_it_works_without_names_and_without_a_model(nidsd, save, tmp_path):
    capture = save(pcap(named_beacon(), frame=with_mac))
    page = report_of(nidsd, capture, tmp_path, "--no-names")
    assert not re.search("kitchen|example.com", page)
    assert "Names were not read" in page
    assert "to 203.0.113.5" in findings(page, "leads")[0]
    page = report_of(nidsd, capture, tmp_path, "--model", "none")
    assert "to example.com" in findings(page, "leads")[0]
    assert "guessing were not looked for" in page
    assert table(page, "devices")[0][0].startswith("kitchen")
    assert table(page, "domains")[0][0] == "example.com api.example.com"


def test_hostile_names_stay_text(nidsd, save, tmp_path):
    def hostile(word):
        return f"\"'><x-{word} x-{word}=1>{{{{7*7}}}}\u202e\x1b"

    server = b"<x-dns>\"'.example.com"
    packets = named_beacon(hostile("dhcp").encode(), server) + hello(1300, b'"><x-sni>.example.org')
    capture = save(pcap(packets, frame=with_mac), hostile("file"))
    page = report_of(nidsd, capture, tmp_path, "--device-labels", f"{MAC}={hostile('label')}")
    markup, texts, parser = [], [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: markup.extend([tag, *dict(attributes)])
    parser.handle_data = texts.append
    parser.feed(page)
    assert not [name for name in markup if "x-" in name]
    for word in ("dhcp", "dns", "sni", "file", "label"):
        assert f"<x-{word}" in "".join(texts)
    assert not re.search("[\u202e\x1b]|>49", page)


def test_check_ins_are_drawn_at_their_times(nidsd, save, tmp_path):
    times = [*range(0, 600, 30), 900, 1000]
    page = report_of(nidsd, save(pcap(beacon(times=times))), tmp_path)
    places = re.findall('<circle cx="(.*?)%"', page)
    assert list(map(float, places)) == pytest.approx([time / 10 for time in times], abs=0.05)


def test_a_mark_lies_at_its_time_on_the_axis(nidsd, save, tmp_path):
    # START is 22:13:20, so the scan begins at 22:20.
    page = report_of(nidsd, save(pcap(conversation() + scan(400) + conversation(1000))), tmp_path)
    tick = re.search(r"left:([\d.]+)%[^>]*>22:20<", page)[1]
    mark = re.search(r'class="mark .*?href="#(.*?)" style="left:([\d.]+)%', page)
    assert float(mark[2]) == pytest.approx(float(tick), abs=0.1)
    assert f'id="{mark[1]}"' in section(page, "incidents")


def test_after_a_jump_of_the_clock_the_axis_gives_elapsed_time(nidsd, save, tmp_path):
    page = report_of(nidsd, save(pcap(beacon(at=90_000) + scan())), tmp_path)
    assert "Time since the first packet" in page


def test_leads_are_ranked_by_their_latest_record(nidsd, save, tmp_path):
    # All begin alike, and one goes on.
    beacons = [
        beacon(f"10.0.0.{host}", f"203.0.113.{host}", host, range(0, 30 * count, 30))
        for host, count in ((1, 20), (2, 90), (3, 50))
    ]
    page = report_of(nidsd, save(pcap(in_order(*beacons))), tmp_path)
    assert [lead.split()[4] for lead in findings(page, "leads")] == [
        f"10.0.0.{host}" for host in (2, 3, 1)
    ]


def test_what_is_left_out_is_said(nidsd, save, tmp_path, monkeypatch):
    monkeypatch.setattr(kept, "MAX_INCIDENTS", 2)
    monkeypatch.setattr(kept, "MAX_LEADS", 4)
    monkeypatch.setattr(report, "DEVICES_SHOWN", 3)
    beacons = [beacon(f"10.0.1.{host}", f"10.0.2.{host}", host) for host in range(1, 9)]
    scans = [scan(10 * host, f"10.0.3.{host}", f"10.0.4.{host}") for host in range(1, 4)]
    capture = save(pcap(in_order(*beacons, *scans, beacon(at=20, times=range(0, 3000, 30)))))
    page = report_of(nidsd, capture, tmp_path)
    assert "3 incidents and 9 leads" in page
    assert len(findings(page, "incidents")) == 2
    assert "2 are shown" in page
    leads = findings(page, "leads")
    assert len(leads) <= 4
    assert "203.0.113.5" in leads[0]  # the longest contact ranks highest
    assert f"The highest {len(leads)} of 9" in page
    assert "3 of 17 devices" in page


def test_a_forged_crowd_of_devices_is_cut_and_said(nidsd, save, tmp_path):
    hosts = [f"10.1.{number // 200}.{number % 200 + 1}:5000" for number in range(2000)]
    ends = [pair for host in hosts for pair in ((host, "10.0.0.2:99"), ("10.0.0.2:99", host))]
    packets = [datagram(number / 1e4, *pair, b"x") for number, pair in enumerate(ends)]
    page = report_of(nidsd, save(pcap(packets)), tmp_path)
    assert len(table(page, "devices")) == report.DEVICES_SHOWN
    assert "too many devices" in page


def test_with_a_state_it_shows_this_replay_alone(nidsd, save, tmp_path):
    earlier = save(pcap(in_order(named_beacon(), scan(), conversation()), frame=with_mac), "1.pcap")
    capture = save(pcap(conversation(5, "10.0.0.7:50000", "203.0.113.9:80"), frame=with_mac))
    options = "--state", tmp_path / "state"
    assert "1 incident and 1 lead" in report_of(nidsd, earlier, tmp_path, *options)
    page = report_of(nidsd, capture, tmp_path, *options)
    assert not findings(page, "incidents") + findings(page, "leads")
    ((device, *rest),) = table(page, "devices")
    assert device.startswith("kitchen")
    assert rest == ["10.0.0.7", "203.0.113.9", "100 bytes", "200 bytes"]


def test_each_labelled_capture_adds_its_devices(nidsd, save, tmp_path):
    save(pcap(conversation() + scan(1)), "a.pcap")
    save(pcap(conversation(0, CLIENT, "10.0.0.3:80")), "b.pcap")
    labels = save("file,label\na.pcap,benign\nb.pcap,benign\n", "labels.csv")
    options = "--flow-labels", labels, "--flows", tmp_path / "flows.csv"
    page = report_of(nidsd, tmp_path / "a.pcap", tmp_path, "--pcap", tmp_path / "b.pcap", *options)
    sent = {row[1]: row[3] for row in table(page, "devices")}
    assert sent == {"10.0.0.1": "200 bytes", "10.0.0.2": "200 bytes", "10.0.0.3": "200 bytes"}
    assert files_of(page) == {"10.0.0.66": ["a.pcap"]}


def files_of(page):
    both = findings(page, "incidents") + findings(page, "leads")
    return {one.split()[4]: re.findall(r"/(\w+\.pcap)", one) for one in both}


@pytest.fixture
def overlapping(save, tmp_path):
    save(pcap(scan(0, "10.0.0.61", "10.0.1.1")), "in/a.pcap")
    save(pcap(scan(0.001, "10.0.0.62", "10.0.1.2")), "in/b.pcap")
    save(pcapng(scan(0.002, "10.0.0.63", "10.0.1.3"), "eth7"), "in/c.pcap")
    return tmp_path / "in"


def test_each_finding_names_its_own_files(nidsd, save, tmp_path, overlapping):
    packets = beacon()
    save(pcap([one for one in packets if one.at < 900]), "in/d.pcap")
    save(pcap([one for one in packets if one.at >= 900]), "in/e.pcap")
    assert files_of(report_of(nidsd, overlapping, tmp_path)) == {
        "10.0.0.61": ["a.pcap"],
        "10.0.0.62": ["b.pcap"],
        "10.0.0.63": ["c.pcap"],
        "10.0.0.7": ["d.pcap", "e.pcap"],
    }


def test_past_the_last_number_no_file_is_named(nidsd, tmp_path, overlapping, monkeypatch):
    monkeypatch.setattr("nidsd.daemon.capture.names.FILE_NUMBERS", range(9000, 9002))
    page = report_of(nidsd, overlapping, tmp_path)
    assert files_of(page) == {"10.0.0.61": ["a.pcap"], "10.0.0.62": ["b.pcap"], "10.0.0.63": []}
    assert "Interface eth7 File not known" in findings(page, "incidents")[2]


def test_telling_files_changes_no_other_output(nidsd, save, tmp_path, overlapping):
    # One interface's repeat stays, also in another file; another interface's copy goes.
    repeated = [tcp(0.1, CLIENT, "10.0.0.9:80", "PA", 10)]
    for name, interface in (("x", "eth7"), ("y", "eth7"), ("z", "eth8")):
        save(pcapng(repeated, interface), f"in/{name}.pcap")

    def outputs(*options):
        result = nidsd("--pcap", overlapping, "--flows", tmp_path / "flows.csv", *options)
        return json.dumps(result.records), (tmp_path / "flows.csv").read_text()

    assert outputs("--report", tmp_path / "report.html") == outputs()
    page = (tmp_path / "report.html").read_text()
    assert ["10.0.0.1 ↔ 10.0.0.9", "1", "2", "20 bytes", "0 bytes"] in table(page, "conversations")
