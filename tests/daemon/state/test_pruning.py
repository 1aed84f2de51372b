"""What has expired is gone from the disk, the cap holds, and a flood displaces itself."""

import random
import re

from tests.daemon.hub.running import query
from tests.messages import CLOUD, DAY, lookup, visit
from tests.traffic import in_order, scan

MANY_ALERTS = "--max-alerts-per-minute", 9999


def browsing(count, at=0, name="secret"):
    """In no order of name, so that rows move between pages."""
    packets = []
    for number in random.Random(1).sample(range(count), count):
        at, client = at + 1, f"192.168.1.{100 + number % 40}"
        server = f"{10 + len(name)}.{number >> 8}.{number & 255}.1"
        packets += lookup(at, f"www.{number}{name}.com", server, client=client)
        packets += visit(at + 0.1, server, client=client)
    return packets


def test_what_has_expired_cannot_be_read_in_any_file(replay, state):
    def traces():
        files = (path for path in state.rglob("*") if path.is_file())
        return sum(len(re.findall(b"secret", path.read_bytes())) for path in files)

    replay(browsing(1500))
    replay(
        [p for day in range(20) for p in visit(day * DAY, CLOUD)] + browsing(1500, 20 * DAY, "x")
    )
    assert traces() >= 3000
    replay([p for day in range(20, 33) for p in visit(day * DAY, CLOUD)])
    assert query(state, "SELECT count(*) FROM domains") == [(1500,)]
    assert traces() == 0


def test_a_lower_cap_shrinks_the_file(replay, state):
    scans = [scan(n, f"11.{n >> 8}.{n & 255}.1", f"12.{n % 251}.0.1", 45) for n in range(300)]
    replay(in_order(*scans) + browsing(9000), *MANY_ALERTS)
    assert (state / "nidsd.db").stat().st_size > 2 << 20
    replay([], "--state-mib", 1)
    assert sum(path.stat().st_size for path in state.iterdir()) <= 1 << 20
    for table in "findings", "devices", "peers":
        assert query(state, f"SELECT count(*) FROM {table}")[0][0] > 30


def test_one_sources_flood_displaces_no_other_sources_finding(replay, state):
    others = [scan(n, f"11.0.{n}.1", f"12.{n}.0.1", 45) for n in range(30)]
    flood = [scan(900 * n, "13.0.0.1", "12.0.0.1", 45) for n in range(1, 450)]
    replay(in_order(*others, *flood), "--state-mib", 1, *MANY_ALERTS)
    counts = dict(query(state, "SELECT substr(src_ip, 1, 2), count(*) FROM findings GROUP BY 1"))
    assert counts["11"] == 30
    assert 100 < counts["13"] < 400
