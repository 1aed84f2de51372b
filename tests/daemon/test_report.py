import html
import re
import subprocess

import pytest

from tests.paths import DEMO
from tests.traffic import conversation, in_order, pcap, pcapng, scan


def report_of(nidsd, capture, tmp_path, *options):
    assert nidsd("--pcap", capture, "--report", tmp_path / "report.html", *options).status == 0
    return (tmp_path / "report.html").read_text()


def test_the_page_tells_what_happened_and_needs_nothing_else(nidsd, tmp_path):
    page = report_of(nidsd, DEMO, tmp_path)
    summary = nidsd("--pcap", DEMO).records[-1]["nidsd"]["evidence"]["summary"]
    for expected in ("1 incident", summary, "<td>203.0.113.90<td>", "Not IP: ARP"):
        assert expected in page
    assert not re.search(r"<script|<link|src=|url\(|href=\"[^#]", page)


@pytest.mark.needs("tshark")
@pytest.mark.parametrize("hosts", [("10.0.0.66", "10.0.0.2"), ("[2001:db8::66]", "[2001:db8::2]")])
def test_the_wireshark_filter_finds_the_attack_alone(nidsd, save, tmp_path, hosts):
    capture = save(pcap(in_order(conversation(0.2), scan(0, *hosts))))
    expression = html.unescape(
        re.search("<code>(.*?)</code>", report_of(nidsd, capture, tmp_path))[1]
    )
    shown = subprocess.run(
        ["tshark", "-r", capture, "-Y", expression], capture_output=True, check=True
    )
    assert shown.stdout.count(b"\n") == 600


def test_names_stay_text(nidsd, save, tmp_path):
    capture = save(
        pcapng(scan(), name="<script>alert(1)</script>")[:-3], '<img src="x">\udcff.pcap'
    )
    page = report_of(nidsd, capture, tmp_path)
    assert "on &lt;script&gt;alert(1)" in page
    assert "cut short" in page
    assert not re.search("<script|<img", page)


def test_an_empty_capture_says_so(nidsd, save, tmp_path):
    assert "No IP packet" in report_of(nidsd, save(pcap([])), tmp_path, "--model", "none")
