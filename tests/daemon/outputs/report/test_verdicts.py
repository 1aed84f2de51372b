"""The report's verdict on each file, its failed look-ups, and the labels in its tables."""

import re
import sqlite3
import subprocess
from contextlib import closing

import pytest

from nidsd.daemon.outputs.report import failures
from nidsd.daemon.outputs.report import findings as kept
from nidsd.daemon.state.mutes import set_label
from tests.daemon.outputs.report.pages import beacon, report_of, section, table, text_of
from tests.messages import CLOUD, LAPTOP, RESOLVER, dns, lookup, visit, with_macs
from tests.paths import INFECTED, NIDSD
from tests.traffic import conversation, in_order, pcap, scan, udp

MAC = "02:00:00:00:00:66"


def verdicts(page):
    """By the name of each file, in the page's order."""
    parts = re.findall(r"(?s)<h3><b>(.*?)</b> <bdi>(.*?)</bdi>(.*?)</section>", page)
    return {
        file.rpartition("/")[2]: f"{word} {text_of(rest)}".strip() for word, file, rest in parts
    }


def test_it_opens_with_the_verdict_and_the_device_that_began_it(nidsd, tmp_path):
    page = report_of(nidsd, INFECTED, tmp_path)
    assert re.search('<h2 id="(.*?)"', page)[1] == "verdicts"
    (verdict,) = verdicts(page).values()
    assert verdict.startswith("Probable break-in 5 incidents: ")
    assert "Most suspect device: 192.168.1.77, calls itself front-desk" in verdict
    for link in re.findall('href="#(.*?)"', section(page, "verdicts")):
        assert f'id="{link}"' in page


def test_a_device_that_calls_out_is_infected(nidsd, tmp_path):
    expression = "host 192.168.1.10 and host 203.0.113.99"
    (verdict,) = verdicts(report_of(nidsd, INFECTED, tmp_path, "--filter", expression)).values()
    assert verdict.startswith("Probable infection")
    assert "Most suspect device: 192.168.1.10" in verdict


def test_a_host_that_was_broken_into_from_outside_is_the_suspect(nidsd, tmp_path):
    options = "--home-networks", "192.168.1.10/32", "--filter", "tcp and not host 203.0.113.99"
    (verdict,) = verdicts(report_of(nidsd, INFECTED, tmp_path, *options)).values()
    assert "Most suspect device: 192.168.1.10" in verdict


@pytest.mark.usefixtures("any_beacon")
def test_each_file_has_its_own_and_the_gravest_is_first(nidsd, save, tmp_path):
    save(pcap(conversation(0.1) + conversation(100)), "in/calm.pcap")
    save(pcap([]), "in/empty.pcap")
    save(pcap(conversation(0.2, "10.0.0.8:5555")) + b"\xff" * 99, "in/damaged.pcap")
    save(pcap(beacon()), "in/lead.pcap")
    save(pcap(scan(0, "198.51.100.1", "10.0.1.1")), "in/outside.pcap")
    both = scan(1, "198.51.100.2", "10.0.1.2"), beacon("10.0.0.9", "203.0.113.9")
    save(pcap(in_order(*both)), "in/both.pcap")
    assert nidsd("-r", tmp_path / "in", "--report", tmp_path / "report.html").status
    found = verdicts((tmp_path / "report.html").read_text())
    assert list(found) == [
        f"{name}.pcap" for name in ("both", "outside", "lead", "damaged", "calm", "empty")
    ]
    assert found["both.pcap"].startswith("Attack 1 incident and 1 lead: port scan, regular")
    assert "Most suspect device: 10.0.0.9, for regular check-ins" in found["both.pcap"]
    assert found["outside.pcap"] == (
        "Attack 1 incident: port scan. No device at home is suspect."
        " The main source is 198.51.100.1; not verified, so it may be forged"
    )
    assert found["lead.pcap"].startswith("Worth a look 1 lead")
    assert re.fullmatch("Not read whole .*the file is damaged.*", found["damaged.pcap"])
    assert (found["calm.pcap"], found["empty.pcap"]) == ("Nothing found", "No flows")


@pytest.mark.usefixtures("any_beacon")
def test_a_finding_is_in_each_part_of_a_rotated_capture(nidsd, save, tmp_path):
    packets = beacon() + conversation(3000)
    for part in 0, 1, 2, 3, 10:
        save(pcap([one for one in packets if one.at // 300 == part]), f"in/{part}.pcap")
    found = verdicts(report_of(nidsd, tmp_path / "in", tmp_path))
    assert found.pop("10.pcap") == "Nothing found"
    assert ["Most suspect device: 10.0.0.7" in one for one in found.values()] == [True] * 4
    assert "Going on while it was recorded" in found["0.pcap"]


def test_a_file_whose_findings_are_left_out_is_not_called_clean(nidsd, save, tmp_path, monkeypatch):
    monkeypatch.setattr(kept, "MAX_INCIDENTS", 1)
    for host in 1, 2:
        save(pcap(scan(1000 * host, f"10.0.3.{host}", f"10.0.4.{host}")), f"in/{host}.pcap")
    found = verdicts(report_of(nidsd, tmp_path / "in", tmp_path))
    assert found["2.pcap"] == "Attack It has findings that were too many to list here."
    monkeypatch.setattr("nidsd.daemon.capture.names.FILE_NUMBERS", range(9000, 9001))
    assert verdicts(report_of(nidsd, tmp_path / "in", tmp_path))["2.pcap"].startswith("Not known")


def test_standard_input_has_a_verdict():
    command = [NIDSD, "-r", "-", "--report", "-", "--alerts", "/dev/null"]
    done = subprocess.run(command, input=pcap(scan()), capture_output=True, check=True)
    assert verdicts(done.stdout.decode())["standard input"].startswith("Attack")


def test_failed_look_ups_are_counted_by_who_asked(nidsd, save, tmp_path):
    packets = lookup(0, "fine.example", CLOUD) + lookup(1, "<b>.example", client="192.168.1.7")
    packets += [one for at in range(7) for one in lookup(2 + at, f"n{at}.example")]
    packets += lookup(10, "n6.example")
    packets += [udp(at, f"{LAPTOP}:5000", f"{RESOLVER}:53", dns("lost.example")) for at in (11, 12)]
    capture = save(with_macs(packets, {LAPTOP: MAC, "192.168.1.7": "02:00:00:00:00:07"}))
    page = report_of(nidsd, capture, tmp_path, "--device-labels", f"{MAC}=Desk")
    names = "n6.example ×2, n0.example, n1.example, n2.example, n3.example and 3 more"  # noqa: RUF001
    assert table(page, "failures") == [
        [f"{LAPTOP} (Desk)", names, "8", "0", "1"],
        ["192.168.1.7", "<b>.example", "1", "0", "0"],
    ]
    assert "were not read" in section(report_of(nidsd, capture, tmp_path, "--no-names"), "failures")


def test_a_crowd_of_names_and_clients_displaces_only_itself(nidsd, save, tmp_path, monkeypatch):
    monkeypatch.setattr(failures, "MAX_CLIENTS", 8)
    monkeypatch.setattr(failures, "MAX_NAMES", 64)
    packets = [one for at in range(3) for one in lookup(at, "old.example", client="192.168.1.7")]
    packets += [one for at in range(200) for one in lookup(5 + at, f"n{at}.example")]
    for host in range(50):
        packets += lookup(300 + host, "crowd.example", client=f"10.0.0.{host + 1}")
    page = report_of(nidsd, save(pcap(packets)), tmp_path)
    noisy, quiet, *crowd = table(page, "failures")
    assert (noisy[1][-9:], noisy[2]) == (" and more", "200")
    assert (quiet[1][:11], quiet[2]) == ("old.example", "3")
    assert len(crowd) < 8
    assert "too many clients" in page


def test_a_host_that_only_probed_has_the_label_of_its_mac(nidsd, save, tmp_path):
    capture = save(with_macs(scan(0, LAPTOP, CLOUD), {LAPTOP: MAC}))
    page = report_of(nidsd, capture, tmp_path, "--device-labels", f"{MAC}=Pi")
    assert f"{LAPTOP} (Pi)" in [row[0] for row in table(page, "talkers")]
    assert f"Most suspect device: {LAPTOP}, labelled Pi" in verdicts(page)["capture.pcap"]


def test_labels_are_in_the_tables_wherever_they_were_given(nidsd, save, tmp_path):
    packets = visit(0, CLOUD) + scan(1, "192.168.1.8", "192.168.1.9")
    capture, state = save(with_macs(packets, {LAPTOP: MAC})), tmp_path / "state"
    nidsd("-r", capture, "--state", state)
    with closing(sqlite3.connect(*state.glob("*.db"))) as database, database:
        set_label(database, MAC, "Desk")
    page = report_of(
        nidsd, capture, tmp_path, "--state", state, "--device-labels", "192.168.1.8=Pi"
    )
    assert [row for row in table(page, "devices") if row[0].startswith("Desk")]
    assert {f"{LAPTOP} (Desk)", "192.168.1.8 (Pi)"} <= {row[0] for row in table(page, "talkers")}
    assert f"{LAPTOP} (Desk) ↔ {CLOUD}" in [row[0] for row in table(page, "conversations")]


def test_a_findings_top_targets_have_their_labels(nidsd, save, tmp_path):
    capture = save(pcap(scan(0, LAPTOP, "192.168.1.8") + scan(1, LAPTOP, "192.168.1.9")))
    page = report_of(nidsd, capture, tmp_path, "--device-labels", "192.168.1.8=Pi")
    assert '<td>192.168.1.8 <bdi class="note">Pi</bdi>' in page
