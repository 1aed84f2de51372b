"""The queries by which a view reads the state. Times are capture time, in microseconds."""

from collections.abc import Sequence
from contextlib import suppress
from sqlite3 import Connection, DataError
from typing import Any, NamedTuple

from nidsd.daemon.config.rules import Rule, device_id
from nidsd.daemon.findings.record import Record, parse_line
from nidsd.daemon.inventory.vendors import vendor_of
from nidsd.daemon.state.changes import sensor_in
from nidsd.daemon.state.mutes import IN_FORCE
from nidsd.features.errors import UsageError

MAIN_PEERS = 3
SERVED_PORTS = 8
# Conditions on the fields of a Scope.
SHOWN = f"coalesce(mute, 0) NOT IN ({IN_FORCE}) AND :sensor IN ('', sensor)"
DEVICE_SHOWN = "(:sensor = '' OR coalesce(sensor, :sensor) = :sensor)"


class Scope(NamedTuple):
    """What a view shows: all that is not muted at the machine's time, of one sensor or of all."""

    now: int = 0
    sensor: str = ""


class StoredFinding(NamedTuple):
    """An incident or a lead, with its latest record."""

    id: str
    is_lead: bool
    is_open: bool
    raised: int
    first_seen: int
    last_seen: int
    record: Record

    @property
    def sensor(self) -> str | None:
        """At a hub."""
        return sensor_in(self.id)


class Device(NamedTuple):
    """A device, and the most of what it does."""

    id: str
    label: str | None
    name: str | None
    mac: str | None
    first_seen: int
    last_seen: int
    sent: int  # bytes of payload
    received: int
    incidents: int  # at either end
    leads: int
    vendor: str | None
    addresses: list[str]  # IPv4's first, and of each version the latest
    peers: list[str]  # the busiest domains, or else addresses
    peer_count: int
    ports: list[int]  # the busiest that it serves
    port_count: int

    @property
    def sensor(self) -> str | None:
        """At a hub."""
        return sensor_in(self.id)

    @property
    def title(self) -> str:
        return self.label or self.name or self.id.partition("@")[0]


class Counts(NamedTuple):
    """How many the state holds."""

    incidents: int
    leads: int
    devices: int


def counts(state: Connection, scope: Scope) -> Counts:
    tables = (
        *(f"findings INDEXED BY findings_by_time WHERE is_lead = {n} AND {SHOWN}" for n in (0, 1)),
        f"devices WHERE {DEVICE_SHOWN}",
    )
    queries = (f"SELECT count(*) FROM {table}" for table in tables)
    return Counts(*(state.execute(query, scope._asdict()).fetchone()[0] for query in queries))


def incidents(state: Connection, limit: int = -1) -> list[StoredFinding]:
    """The gravest first, and then the earliest."""
    return findings(state, "NOT is_lead ORDER BY severity, first_seen, id", limit)


def open_incidents(state: Connection, scope: Scope, limit: int = -1) -> list[StoredFinding]:
    """The gravest first, and then the latest."""
    which = f"is_open AND is_lead = 0 AND {SHOWN} ORDER BY severity, last_seen DESC"
    return findings(state, which, limit, **scope._asdict())


def open_count(state: Connection, scope: Scope) -> int:
    rows = f"findings INDEXED BY open_findings WHERE is_open AND is_lead = 0 AND {SHOWN}"
    return state.execute(f"SELECT count(*) FROM {rows}", scope._asdict()).fetchone()[0]


def ended_incidents(state: Connection, scope: Scope, limit: int) -> list[StoredFinding]:
    """The latest first."""
    which = f"is_lead = 0 AND {SHOWN} AND NOT is_open ORDER BY last_seen DESC"
    return findings(state, which, limit, **scope._asdict())


def leads(state: Connection, scope: Scope, limit: int = -1) -> list[StoredFinding]:
    """The highest rank first."""
    which = f"is_lead AND {SHOWN} ORDER BY rank DESC, first_seen, id"
    return findings(state, which, limit, **scope._asdict())


def findings_from(state: Connection, start: str, sensor: str = "") -> list[StoredFinding]:
    """Those whose id starts so; two at most."""
    start, _, named = start.partition("@")
    which = "id >= :start AND id < :start || 'g' AND :sensor IN ('', sensor)"
    return findings(state, which, 2, start=start.lower(), sensor=named or sensor)


def devices(state: Connection, limit: int = -1) -> list[Device]:
    """Those in an incident first, then those in a lead, and then the busiest."""
    rows = state.execute(
        """
        WITH ends AS (
            SELECT id, is_lead, src_device AS device FROM findings
            UNION SELECT id, is_lead, dest_device FROM findings
        ), found AS (
            SELECT device, sum(NOT is_lead) AS incidents, sum(is_lead) AS leads
            FROM ends GROUP BY device
        )
        SELECT id, label, name, mac, first_seen, last_seen, sent, received,
            coalesce(incidents, 0), coalesce(leads, 0), addresses
        FROM devices LEFT JOIN found ON device = id
        ORDER BY incidents > 0 DESC, leads > 0 DESC, sent + received DESC, id LIMIT ?
        """,
        [limit],
    ).fetchall()
    return [device_of(state, row) for row in rows]


def device_of(state: Connection, columns: Sequence[Any]) -> Device:
    """From its fields up to `leads`, and then its addresses."""
    *row, addresses = columns
    peers = _busiest(state, row[0], "server", "server != ''")
    ports = _busiest(state, row[0], "port", "server = ''")
    row += vendor_of(row[3]), sorted(addresses.split(), key=lambda address: ":" in address)
    row += peers[:MAIN_PEERS], len(peers), ports[:SERVED_PORTS], len(ports)
    return Device._make(row)


def with_device_id(state: Connection, rule: Rule) -> Rule:
    """So that a mute follows its device to a new address or name. At a hub it gets the sensor."""
    if not rule.device:
        return rule
    text, columns, sensor = rule.device, "label, name", rule.sensor
    with suppress(ValueError):  # any device could announce another's id as its name
        own_id = device_id(text.partition("@")[0])
        text, columns, sensor = (
            own_id,
            "substr(id, 1, instr(id || '@', '@') - 1)",
            sensor_in(text) or sensor,
        )
    query = (
        f"SELECT id FROM devices WHERE {DEVICE_SHOWN} AND (:it COLLATE NOCASE IN ({columns})"
        " OR instr(' ' || addresses || ' ', ' ' || :it || ' ')) LIMIT 9"
    )
    found = [id for (id,) in state.execute(query, {"it": text, "sensor": sensor or ""})]
    if len(set(map(sensor_in, found))) == 1:
        found = [id for id in found if id.partition("@")[0] == text] or found
    if len(found) > 1:
        raise UsageError(f"several devices go by {text!r}; give one of {', '.join(found)}")
    try:
        device, _, its_sensor = (found[0] if found else device_id(text)).partition("@")
    except ValueError:
        raise UsageError(f"no device goes by {text!r}; give its MAC or its address") from None
    return rule.model_copy(update={"device": device, "sensor": its_sensor or sensor})


def device_names(state: Connection) -> dict[str, str]:
    """The label or else the name, by each address that one device alone has."""
    names: dict[str, str | None] = {}
    for name, addresses in state.execute("SELECT coalesce(label, name), addresses FROM devices"):
        for address in addresses.split():
            names[address] = None if address in names else name
    return {address: name for address, name in names.items() if name}


def findings(state: Connection, which: str, limit: int, **values: object) -> list[StoredFinding]:
    """`which` is SQL, and never the user's text."""
    columns = ", ".join(StoredFinding._fields)
    rows = state.execute(
        f"SELECT {columns} FROM findings WHERE {which} LIMIT :limit", values | {"limit": limit}
    )
    try:
        return [StoredFinding._make([*row, parse_line(line)]) for *row, line in rows]
    except (ValueError, LookupError, TypeError):
        raise DataError("a record in it is damaged") from None


def _busiest(state: Connection, device: str, column: str, which: str) -> list[object]:
    query = (
        f"SELECT {column} FROM peers WHERE device = ? AND {which}"
        " GROUP BY 1 ORDER BY sum(sent + received) DESC, 1"
    )
    return [value for (value,) in state.execute(query, [device])]
