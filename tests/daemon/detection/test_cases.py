"""Small situations from other hands, each with the alerts that are due. None is trained on."""

import csv

import pytest

from tests.paths import SHARED

CASES = SHARED / "cases" / "cases.csv"
ROWS = list(csv.DictReader(CASES.read_text().splitlines())) if CASES.exists() else []


@pytest.mark.needs("shared")
@pytest.mark.parametrize("row", ROWS, ids=lambda row: row["file"])
def test_a_case_gives_exactly_its_alerts(nidsd, row):
    result = nidsd("--pcap", CASES.with_name(row["file"]))
    due = [one.split() for one in row["alerts"].split(";") if one]
    assert result.status == 0
    assert [alert["nidsd"]["class"] for alert in result.alerts] == [one[0] for one in due]
    for alert, (_, *fields) in zip(result.alerts, due, strict=True):
        flat = alert | alert["alert"]
        assert [f"{name}={flat[name]}" for name in (f.split("=")[0] for f in fields)] == fields
