"""The console's look-ups in the state. Each goes by an index."""

from collections.abc import Iterable
from sqlite3 import Connection

from nidsd.daemon.findings import record
from nidsd.daemon.inventory.records import Habits
from nidsd.daemon.state import views
from nidsd.daemon.state.changes import id_at
from nidsd.daemon.state.views import DEVICE_SHOWN, MUTED, OPEN, SHOWN, Device, Scope, StoredFinding

LATEST = 1 << 62
MAX_SIGHTINGS = 32
SIGHTED = "id IN (SELECT finding FROM suspects WHERE (class, suspect) = (:attack, :suspect))"


def present(state: Connection, now: int) -> int:
    """The machine's time; but in a state of replayed captures alone, the end of those."""
    if state.execute("SELECT 1 FROM sensors WHERE status NOT IN ('hub', 'replay')").fetchone():
        return now
    latest = "SELECT max(last_seen) FROM findings WHERE is_lead = ?"
    return max(state.execute(latest, [kind]).fetchone()[0] or 0 for kind in (0, 1)) or now


def open_by_sensor(state: Connection, scope: Scope) -> dict[str, int]:
    rows = f"findings INDEXED BY open_findings WHERE {OPEN} AND {SHOWN}"
    return dict(state.execute(f"SELECT sensor, count(*) FROM {rows} GROUP BY 1", scope._asdict()))


def count_between(state: Connection, scope: Scope, is_lead: bool, start: int, end: int) -> int:
    query = (
        "SELECT count(*) FROM findings INDEXED BY findings_by_time WHERE is_lead = :is_lead"
        f" AND last_seen >= :start AND last_seen < :end AND NOT {MUTED} AND :sensor IN ('', sensor)"
    )
    values = scope._asdict() | {"is_lead": is_lead, "start": start, "end": end}
    return state.execute(query, values).fetchone()[0]


def sightings(state: Connection, lead: StoredFinding) -> list[StoredFinding]:
    """The sensors' findings that a hub's own lead is made of."""
    own = lead.record.nidsd
    values = {"attack": own.attack, "suspect": own.suspect}
    return views.findings(state, f"{SIGHTED} ORDER BY last_seen DESC", MAX_SIGHTINGS, **values)


def ends(state: Connection, id: str) -> tuple[str, str]:
    """The ids of a finding's source and target, or their addresses if they are no devices."""
    return state.execute(
        "SELECT src_device, dest_device FROM findings WHERE id = ?", [id]
    ).fetchone()


def findings_at(state: Connection, rows: Iterable[int]) -> list[StoredFinding]:
    found = [one for row in rows for one in views.findings(state, "rowid = :row", 1, row=row)]
    return relabelled(state, found)


def relabelled(state: Connection, findings: list[StoredFinding]) -> list[StoredFinding]:
    """With their devices' labels of today. A hub's own lead gets those of its example's site."""
    for one in findings:
        own = one.record.nidsd
        if own.sensors:
            own.src_device, own.dest_device = _example_devices(state, one)
        for end in filter(None, (own.src_device, own.dest_device)):
            id = id_at(one.sensor, end.id)
            row = state.execute("SELECT label FROM devices WHERE id = ?", [id]).fetchone()
            end.label = row[0] if row else end.label
    return findings


def _example_devices(state: Connection, lead: StoredFinding) -> list[record.Device | None]:
    """Of the sighting that has its addresses, since at another site those are other devices'."""
    own = lead.record.nidsd
    query = (
        f"SELECT src_device, dest_device FROM findings WHERE {SIGHTED}"
        " AND (src_ip, dest_ip) = (:source, :target) ORDER BY last_seen DESC"
    )
    values = {"attack": own.attack, "suspect": own.suspect}
    values |= {"source": lead.record.src_ip, "target": lead.record.dest_ip}
    found: list[record.Device | None] = []
    for id in state.execute(query, values).fetchone() or ("", ""):
        row = state.execute("SELECT label, name, mac FROM devices WHERE id = ?", [id]).fetchone()
        found.append(row and record.Device(id=id, label=row[0], name=row[1], mac=row[2]))
    return found


def history(
    state: Connection, host: str, is_lead: bool, limit: int, start: int = 0, end: int = LATEST
) -> list[StoredFinding]:
    """Those with a device or an address at either end, the latest first."""
    which = _at_either_end("is_lead = :is_lead AND last_seen BETWEEN :start AND :end")
    values = {"id": host, "is_lead": is_lead, "start": start, "end": end, "limit": limit}
    rows = state.execute(f"{which} ORDER BY 1 DESC, 2 DESC LIMIT :limit", values)
    return findings_at(state, [row for _, row in rows])


def device_count(state: Connection, scope: Scope) -> int:
    query = f"SELECT count(*) FROM devices WHERE {DEVICE_SHOWN}"
    return state.execute(query, scope._asdict()).fetchone()[0]


def newest_devices(state: Connection, scope: Scope, limit: int) -> list[Device]:
    query = f"SELECT id FROM devices WHERE {DEVICE_SHOWN} ORDER BY first_seen DESC LIMIT {limit}"
    rows = state.execute(query, scope._asdict())
    return views.devices_among(state, scope, [id for (id,) in rows])


def habits(state: Connection, id: str) -> Habits:
    query = f"SELECT {', '.join(Habits._fields)} FROM devices WHERE id = ?"
    return Habits._make(state.execute(query, [id]).fetchone())


def _at_either_end(condition: str) -> str:
    """A query for the findings of the host `:id`. With OR, SQLite would read them all."""
    return " UNION ".join(
        f"SELECT last_seen, rowid FROM findings INDEXED BY findings_by_{index}"
        f" WHERE {column} = :id AND {condition}"
        for index, column in (("source", "src_device"), ("target", "dest_device"))
    )
