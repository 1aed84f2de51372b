"""The queries by which a view reads the state. Times are capture time, in microseconds."""

from collections.abc import Sequence
from contextlib import suppress
from sqlite3 import Connection, DataError
from typing import Any, NamedTuple

from nidsd.daemon.config.rules import device_id
from nidsd.daemon.detection.wording import duration
from nidsd.daemon.inventory.vendors import vendor_of
from nidsd.daemon.outputs.alerts.eve import parse_line
from nidsd.daemon.outputs.alerts.record import Record
from nidsd.daemon.outputs.state.changes import SensorRow
from nidsd.daemon.outputs.state.mutes import IN_FORCE
from nidsd.daemon.outputs.state.schema import HEALTH_SECONDS
from nidsd.features.errors import UsageError

MAIN_PEERS = 3
SERVED_PORTS = 8


class Finding(NamedTuple):
    """An incident or a lead, with its latest record."""

    id: str
    is_lead: bool
    is_open: bool
    raised: int
    first_seen: int
    last_seen: int
    record: Record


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


class Sensor(NamedTuple):
    """A live sensor's health. Its times are the machine's."""

    name: str
    started: int
    last_seen: int
    packets: int
    is_running: bool
    problems: list[str]


class Counts(NamedTuple):
    """How many the state holds."""

    incidents: int
    leads: int
    devices: int


def counts(state: Connection) -> Counts:
    tables = "findings WHERE NOT is_lead", "findings WHERE is_lead", "devices"
    return Counts(*(state.execute(f"SELECT count(*) FROM {one}").fetchone()[0] for one in tables))


def incidents(state: Connection, limit: int = -1) -> list[Finding]:
    """The gravest first, and then the earliest."""
    return findings(state, "NOT is_lead ORDER BY severity, first_seen, id", limit)


def open_incidents(state: Connection, limit: int = -1) -> list[Finding]:
    """The gravest first, and then the latest."""
    return findings(state, "is_open AND is_lead = 0 ORDER BY severity, last_seen DESC", limit)


def ended_incidents(state: Connection, limit: int) -> list[Finding]:
    """The latest first."""
    return findings(state, "is_lead = 0 AND NOT is_open ORDER BY last_seen DESC", limit)


def leads(state: Connection, limit: int = -1, now: int = 0) -> list[Finding]:
    """The highest rank first, without those that are muted at the machine's time `now`."""
    shown = f"is_lead AND coalesce(mute, 0) NOT IN ({IN_FORCE})"
    return findings(state, f"{shown} ORDER BY rank DESC, first_seen, id", limit, now=now)


def findings_from(state: Connection, start: str) -> list[Finding]:
    """Those whose id starts so; two at most."""
    return findings(state, "id >= :start AND id < :start || 'g'", 2, start=start)


def sensors(state: Connection, now: int, is_in_use: bool) -> list[Sensor]:
    """The latest first. Only that one can be the nidsd that is using the state."""
    found = []
    rows = state.execute("SELECT * FROM sensors ORDER BY last_seen DESC")
    for number, row in enumerate(map(SensorRow._make, rows)):
        is_running, problems = is_in_use and not number, row.problems.splitlines()
        if not is_running:
            problems = ["it is not running, so nothing is being watched"]
        elif (silence := (now - row.last_seen) / 1e6) > 3 * HEALTH_SECONDS:
            problems = [
                f"it has written nothing for {duration(silence)}: it is stuck, or the state is"
            ]
        found.append(Sensor(*row[:4], is_running, problems))
    return found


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


def device_called(state: Connection, text: str) -> str:
    """Its id, so that a mute follows it to a new address or name."""
    columns = "label, name"
    with suppress(ValueError):  # any device could announce another's id as its name
        text, columns = device_id(text), "id"
    query = (
        f"SELECT id FROM devices WHERE :it COLLATE NOCASE IN ({columns})"
        " OR instr(' ' || addresses || ' ', ' ' || :it || ' ')"
    )
    found = [id for (id,) in state.execute(query + " LIMIT 9", {"it": text})]
    if text in found:
        return text
    if len(found) > 1:
        raise UsageError(f"several devices go by {text!r}; give one of {', '.join(found)}")
    try:
        return found[0] if found else device_id(text)
    except ValueError:
        raise UsageError(f"no device goes by {text!r}; give its MAC or its address") from None


def device_names(state: Connection) -> dict[str, str]:
    """The label or else the name, by each address that one device alone has."""
    names: dict[str, str | None] = {}
    for name, addresses in state.execute("SELECT coalesce(label, name), addresses FROM devices"):
        for address in addresses.split():
            names[address] = None if address in names else name
    return {address: name for address, name in names.items() if name}


def findings(state: Connection, which: str, limit: int, **values: object) -> list[Finding]:
    """`which` is SQL, and never the user's text."""
    columns = ", ".join(Finding._fields)
    rows = state.execute(
        f"SELECT {columns} FROM findings WHERE {which} LIMIT :limit", values | {"limit": limit}
    )
    try:
        return [Finding._make([*row, parse_line(line)]) for *row, line in rows]
    except (ValueError, LookupError, TypeError):
        raise DataError("a record in it is damaged") from None


def _busiest(state: Connection, device: str, column: str, which: str) -> list[object]:
    query = (
        f"SELECT {column} FROM peers WHERE device = ? AND {which}"
        " GROUP BY 1 ORDER BY sum(sent + received) DESC, 1"
    )
    return [value for (value,) in state.execute(query, [device])]
