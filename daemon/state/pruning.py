"""Deletes what is past its retention, and what the cap on the state's size has no room for."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from nidsd.daemon.inventory.devices import MAX_DEVICES
from nidsd.daemon.inventory.link import MAX_ROUTERS
from nidsd.daemon.inventory.peers import MAX_PEERS
from nidsd.daemon.inventory.records import RETENTION
from nidsd.daemon.inventory.server_names import MAX_NAMES
from nidsd.daemon.state.changes import DEVICE_BYTES, ROW_BYTES, Changes, sensor_in
from nidsd.daemon.state.database import KEYS, Database, is_hub, pragma
from nidsd.features.units import DAY

NEARLY_FULL = 0.85  # of the cap
FEW_OF_A_SOURCE = 16  # findings; a source with no more is not flooding
MAX_ROWS = {
    "devices": MAX_DEVICES,
    "peers": MAX_PEERS,
    "domains": MAX_NAMES,
    "routers": MAX_ROUTERS,
}
RUN_TIMES = {
    "findings": "last_active",
    "devices": "last_active",
    "peers": "last_active",
    "domains": "last_seen",
    "routers": "last_seen",
    "heard": "last_active",
}
# A table of the inventory: a row's usual bytes in the file, and the order in which rows give way.
INVENTORY = {
    "devices": (DEVICE_BYTES, "hours, last_active"),
    "peers": (ROW_BYTES, "days, min(contacts, 10), last_active"),
    "domains": (ROW_BYTES, "last_seen"),
}
KINDS = (
    "SELECT sensor, is_lead, class, severity, count(*) FROM findings GROUP BY 1, 2, 3, 4 UNION ALL"
    " SELECT sensor, NULL, NULL, NULL, count(*) FROM devices WHERE sensor NOT NULL GROUP BY 1"
)
ARRIVALS = "SELECT id, time FROM received UNION ALL SELECT name, last_seen FROM sensors"


def align(database: Database, run_time: int) -> None:
    """Within a transaction: go on at this run time, or if it is 0, at the file's own.

    The rows of a file from another time keep their ages, and no row stays in the future.
    """
    run, run_time = database.connection.execute, run_time or database.run_time
    is_moved = abs(run_time - database.run_time) > DAY
    times = {"old": database.run_time if is_moved else run_time, "new": run_time}
    if not is_hub(database.connection):
        rows = f"is_lead IN (0, 1) AND last_seen > {'0' if is_moved else ':old'}"
        run(
            f"UPDATE findings SET last_active = last_seen WHERE {rows} AND last_active IS NULL",
            times,
        )
    for table, column in [*RUN_TIMES.items(), ("peers", "first_active")]:
        rows = f"{column} > {'0' if is_moved else ':old'}"
        run(f"UPDATE {table} SET {column} = min({column}, :old) + :new - :old WHERE {rows}", times)
    database.run_time = run_time


def expire(database: Database, run_time: int) -> int:
    """Within a transaction: forget what has been idle for too long. Returns how many rows.

    A hub goes by the arrival of a row, since a sensor's clock may be wrong, or its capture old.
    """
    run, times = database.connection.execute, {"now": run_time, "before": run_time - RETENTION}
    run(
        f"INSERT INTO heard SELECT *, :now FROM ({ARRIVALS}) WHERE true ON CONFLICT"
        " DO UPDATE SET time = excluded.time, last_active = :now WHERE time != excluded.time",
        times,
    )
    unheard = "IN (SELECT id FROM heard WHERE last_active < :before)"
    old = [f"sensors WHERE name {unheard} AND status != 'hub'"]
    if is_hub(database.connection):
        old += f"findings WHERE id {unheard}", f"devices WHERE id {unheard}"
        old += [f"peers WHERE device {unheard}"]
    else:
        old += ["findings WHERE is_lead IN (0, 1) AND last_seen < :before AND last_active IS NULL"]
        old += [f"{table} WHERE {RUN_TIMES[table]} < :before" for table in ("findings", *KEYS)]
    return sum(run(f"DELETE FROM {rows}", times).rowcount for rows in old)


def forget_deleted(database: Database) -> None:
    """Within a transaction: what a hub notes of rows that are gone."""
    run = database.connection.execute
    findings, devices = (f"NOT IN (SELECT id FROM {one})" for one in ("findings", "devices"))
    run(f"DELETE FROM received WHERE id {findings} AND id {devices}")
    run(f"DELETE FROM suspects WHERE finding {findings}")
    run(f"DELETE FROM untold WHERE id {findings}")
    run(f"DELETE FROM heard WHERE id NOT IN (SELECT id FROM ({ARRIVALS}))")


def bound_inventory(database: Database) -> None:
    """Within a transaction: keep no more of a sensor's than it would load."""
    for table, most in MAX_ROWS.items():
        _delete_first(database, table, RUN_TIMES[table], _count(database, table) - most)


def make_room(database: Database, needed: int) -> int:
    """For some bytes. Returns how many rows were deleted.

    Whatever holds most gives way, so a flood displaces itself: of a hub's sensors the largest,
    and then its largest sources, or if none stands out, its commonest kinds of finding.
    """
    page, deleted = pragma(database.connection, "page_size"), 0
    room = NEARLY_FULL * database.max_pages * page
    while database.size + needed > room:
        with database.transaction():
            thinned = _thin_inventory(database, room / 2) or _thin_findings(database)
            thinned = thinned or _thin_inventory(database, 0)
        if not thinned:
            break
        deleted += thinned
    return deleted


def _thin_inventory(database: Database, allowed: float) -> int:
    """A tenth of a sensor's largest table, if all three take more than so many bytes."""
    if is_hub(database.connection):
        return 0
    sizes = {table: _count(database, table) * each for table, (each, _) in INVENTORY.items()}
    if sum(sizes.values()) <= allowed:
        return 0
    table = max(sizes, key=sizes.__getitem__)
    return _delete_first(database, table, INVENTORY[table][1], _count(database, table) // 10 + 1)


def _thin_findings(database: Database) -> int:
    run = database.connection.execute
    crowded = _commonest(run(KINDS).fetchall())
    sensors = {None, *(sensor for sensor, *_ in crowded)}
    if all(is_lead is not None for _, is_lead, *_ in crowded):
        sources = run(
            "SELECT src_device, count(*) FROM findings GROUP BY 1 HAVING count(*) > ?",
            [FEW_OF_A_SOURCE],
        )
        if large := {id: count for id, count in sources if sensor_in(id or "") in sensors}:
            return _thin_sources(database, large)
    return sum(_thin_kind(database, kind, count // 10 + 1) for *kind, count in crowded)


def _thin_sources(database: Database, counts: dict[str, int]) -> int:
    """Cut the largest down to one level. Each keeps the open ones, and the latest of each class."""
    level = max(counts.values())
    wanted = max(level // 10, min(len(counts), 100))
    while level > FEW_OF_A_SOURCE and sum(max(n - level, 0) for n in counts.values()) < wanted:
        level -= level // 100 + 1
    place = "row_number() OVER (PARTITION BY is_lead, class ORDER BY last_seen DESC)"
    last = f"SELECT rowid FROM findings WHERE src_device = ? ORDER BY is_open, {place} DESC LIMIT ?"
    surplus = [(id, count - level) for id, count in counts.items() if count > level]
    deletion = f"DELETE FROM findings WHERE rowid IN ({last})"
    return database.connection.executemany(deletion, surplus).rowcount


def _thin_kind(database: Database, kind: Sequence[Any], count: int) -> int:
    """Delete the oldest of a row of KINDS."""
    run = database.connection.execute
    if kind[1] is None:
        oldest = "SELECT id FROM devices WHERE sensor = ? ORDER BY last_seen LIMIT ?"
        database.write(Changes(gone_devices={id for (id,) in run(oldest, [kind[0], count])}))
        return count
    return run(
        "DELETE FROM findings WHERE rowid IN (SELECT rowid FROM findings"
        " WHERE (sensor, is_lead, class, severity) = (?, ?, ?, ?) ORDER BY last_seen LIMIT ?)",
        [*kind, count],
    ).rowcount


def _commonest(kinds: Sequence[Any]) -> list[Any]:
    """All that are over half the largest, since finding them takes a pass over an index."""
    totals, largest = Counter[str](), Counter[str]()
    for sensor, *_, count in kinds:
        totals[sensor] += count
        largest[sensor] = max(largest[sensor], count)
    most = max(totals.values(), default=0)
    return [one for one in kinds if 2 * totals[one[0]] > most and 2 * one[-1] > largest[one[0]]]


def _count(database: Database, table: str) -> int:
    return int(database.connection.execute(f"SELECT count(*) FROM {table}").fetchone()[0])


def _delete_first(database: Database, table: str, order: str, count: int) -> int:
    first = f"SELECT {KEYS[table]} FROM {table} ORDER BY {order} LIMIT ?"
    deletion = f"DELETE FROM {table} WHERE ({KEYS[table]}) IN ({first})"
    return database.connection.execute(deletion, [count]).rowcount if count > 0 else 0
