"""The bytes of devices: in the report, and in the state."""

import struct
from contextlib import closing

import pytest
from rich.filesize import decimal

from nidsd.daemon.state.database import Database
from tests.daemon.outputs.report.pages import report_of, table
from tests.messages import CLOUD, DAY, LAPTOP, end, habits, lease, visit, with_macs
from tests.paths import SHARED
from tests.traffic import conversation, pcap, tcp, udp

MAC, OTHER_MAC = "02:00:00:00:00:42", "02:00:00:00:00:43"


def gapped(at):
    """Each end sends 1,000 bytes, under sequence numbers that span 90 MB."""
    ends = end(LAPTOP), end(CLOUD, 443)
    return conversation(at, *ends, ())[:3] + [
        tcp(at + 0.1 + step / 100, *ends[::way], "PA", 100, seq=first + step * 10**7)
        for step in range(10)
        for way, first in ((1, 1001), (-1, 5001))
    ]


@pytest.fixture
def saved(nidsd, save, tmp_path):
    def of(capture):
        assert nidsd("-r", save(capture), "--state", tmp_path / "state").status == 0
        with closing(Database.open(tmp_path / "state/nidsd.db", 2**26)) as database:
            records = database.records()
        return [(one.sent, one.received) for one in (*records.devices, *records.peers)]

    return of


def test_gaps_in_sequence_numbers_are_no_bytes(saved):
    assert saved(pcap(gapped(0))) == [(1000, 1000)] * 2


def test_nor_are_they_an_upload(nidsd, save):
    def leads(packets):
        return nidsd("-r", save(pcap(habits(9) + packets)), "--leads", "-").stdout

    assert "large_upload" not in leads(gapped(9 * DAY + 60))
    assert "large_upload" in leads(visit(9 * DAY + 60, CLOUD, turns=(60_000, 1) * 200))


def test_a_burst_of_over_four_gibibytes_is_counted_whole(saved):
    ends, size, count = (end(LAPTOP), end(CLOUD, 443)), 65_000, 70_000
    head = tcp(0.1, *ends, "A", size)
    segments = [
        head._replace(
            ip=head.ip[:24] + struct.pack("!I", (1001 + at * size) % 2**32) + head.ip[28:40]
        )
        for at in range(count)
    ]
    assert saved(pcap(conversation(0, *ends, ())[:3] + segments)) == [(size * count, 0)] * 2


def test_a_device_has_sent_what_the_top_talkers_say(nidsd, save, tmp_path):
    talk = visit(0, CLOUD, turns=(100, 200))
    unanswered = [udp(1, end(LAPTOP), to, 30) for to in (end(CLOUD, 9), "239.255.255.250:1900")]
    packets = [*talk, talk[3]._replace(at=0.035), *unanswered]
    page = report_of(nidsd, save(with_macs(packets, {LAPTOP: MAC})), tmp_path)
    assert [row[-2:] for row in table(page, "devices")] == [["260 bytes", "200 bytes"]]
    assert [row[-1] for row in table(page, "talkers") if LAPTOP in row[0]] == ["260 bytes"]


def test_a_device_does_not_inherit_the_bytes_of_its_address(nidsd, save, tmp_path):
    for at, mac, size in (0, MAC, 900), (500, OTHER_MAC, 70):
        packets = lease(at, mac, LAPTOP) + visit(at + 1, CLOUD, turns=(size, 5))
        save(with_macs(packets, {LAPTOP: mac, "0.0.0.0": mac}), f"days/{at}.pcap")
    rows = table(report_of(nidsd, tmp_path / "days", tmp_path), "devices")
    assert {"900 bytes", "70 bytes"} <= {row[-2] for row in rows}


@pytest.mark.needs("shared")
def test_the_doorbell_has_tsharks_bytes(nidsd, tmp_path):
    page = report_of(
        nidsd, SHARED / "named/benign/netlab-stevens__Chime_Doorbell.pcap.gz", tmp_path
    )
    assert [decimal(500_392), decimal(2_524_331)] in [row[-2:] for row in table(page, "devices")]
