"""Every cell that LycoSTand wrote for ten public captures."""

import gzip

import numpy as np
import pytest

from tests.paths import SHARED
from tests.running import read_rows

CAPTURES = (
    *("applications", "desktop", "ftp-bruteforce", "http-flood", "industrial", "office"),
    *("portscan", "slowloris", "smart-home", "ssh-bruteforce"),
)


def by_flow(rows):
    return sorted(rows, key=lambda row: (row["flow_id"], row["timestamp"], row["flow_duration"]))


@pytest.mark.needs("shared")
@pytest.mark.parametrize("batch_size", [1, 7, 960])
@pytest.mark.parametrize("name", CAPTURES)
def test_every_cell_matches(flows, name, batch_size):
    folder = SHARED / "lycostand"
    theirs = by_flow(read_rows(gzip.decompress((folder / f"{name}.csv.gz").read_bytes()).decode()))
    ours = by_flow(flows(folder / f"{name}.pcap.gz", "--batch-size", batch_size))
    assert len(ours) == len(theirs) > 0
    assert list(ours[0]) == list(theirs[0])
    for column, value in theirs[0].items():
        got, wanted = ([row[column] for row in rows] for rows in (ours, theirs))
        if isinstance(value, str) or column == "timestamp":
            assert got == wanted, column
        else:
            np.testing.assert_allclose(got, wanted, rtol=1e-6, atol=1e-5, err_msg=column)
