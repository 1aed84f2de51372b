"""What the cap on the rate holds back is told later, or in a sum, and counts once."""

import json

import jsonschema
import pytest

from tests.paths import ROOT
from tests.running import records_in
from tests.traffic import in_order, pcap, scan


def scanners(count, **options):
    scans = (scan(n / 5, f"11.{n}.0.1", f"10.{n}.0.2", **options) for n in range(count))
    return pcap(in_order(*scans))


def of_type(records, kind):
    return [record for record in records if record["event_type"] == kind]


def test_each_incident_is_an_alert_or_part_of_a_sum(nidsd, save):
    result = nidsd("--pcap", save(scanners(40, ports=60)), "--max-alerts-per-minute", 2)
    sums = [record["nidsd"]["withheld"] for record in of_type(result.records, "withheld")]
    named = [alert["src_ip"] for alert in result.alerts]
    named += [source["ip"] for total in sums for source in total["top_sources"]]
    assert sorted(named) == sorted(f"11.{n}.0.1" for n in range(40))
    raised, withheld = len(result.alerts), sum(total["incidents"] for total in sums)
    assert 2 < raised == 40 - withheld < 20
    assert f"{raised} alerts (portscan {raised}); {withheld} suppressed" in result.stderr
    assert len(sums) == 1
    schema = json.loads((ROOT / "docs/alert.schema.json").read_text())
    jsonschema.validate(of_type(result.records, "withheld")[0], schema)


def test_an_alert_that_was_only_delayed_counts_as_raised_alone(nidsd, save):
    result = nidsd("--pcap", save(scanners(3, ports=60)), "--max-alerts-per-minute", 2)
    assert len(result.alerts) == 3
    assert "3 alerts (portscan 3)\n" in result.stderr
    assert not of_type(result.records, "withheld")


@pytest.mark.parametrize("batch_size", [1, 960])
def test_a_sum_comes_in_its_turn_and_not_only_at_the_end(nidsd, save, batch_size):
    later = save(pcap(scan(7200)), "later.pcap")
    options = "--max-alerts-per-minute", 1, "--batch-size", batch_size
    records = nidsd("-r", save(scanners(20, ports=60)), "-r", later, *options).records
    times = [record["timestamp"] for record in records]
    assert times == sorted(times)
    (total,) = of_type(records, "withheld")
    assert records.index(total) < records.index(of_type(records, "alert")[-1])


def test_withheld_leads_are_summed_in_their_own_file(nidsd, save, tmp_path):
    scans = scanners(30, ports=19)
    options = "--leads", tmp_path / "leads", "--max-alerts-per-minute", 1
    result = nidsd("--pcap", save(scans), *options)
    records = records_in((tmp_path / "leads").read_text())
    withheld = sum(one["nidsd"]["withheld"]["incidents"] for one in of_type(records, "withheld"))
    assert (result.records, len(of_type(records, "lead")) + withheld) == ([], 30)
    assert f"; {withheld} more withheld" in result.stderr


def test_a_crowd_too_large_for_the_table_of_incidents_is_accounted_for(nidsd, save):
    ends = [(f"10.{n >> 4}.{n & 15}.1", f"{11 + (n >> 8)}.{n & 255}.0.2") for n in range(1300)]
    crowd = pcap(in_order(*(scan(n / 200, *ends[n], ports=45) for n in range(1300))))
    result = nidsd("--pcap", save(crowd))
    sums = [record["nidsd"]["withheld"] for record in of_type(result.records, "withheld")]
    lost = sum(total["votes_lost"] for total in sums)
    assert f"and {lost:,} votes opened none" in result.stderr
    assert len(result.alerts) + sum(total["incidents"] for total in sums) >= 1024
    assert lost >= 200
