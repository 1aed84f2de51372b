"""The queries by which a view reads the state. Times are capture time, in microseconds."""

import json
from sqlite3 import Connection
from typing import NamedTuple

from nidsd.daemon.inventory.vendors import vendor_of
from nidsd.daemon.outputs.alerts.record import Record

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
    return _findings(state, "NOT is_lead ORDER BY severity, first_seen, id", limit)


def leads(state: Connection, limit: int = -1) -> list[Finding]:
    """The highest rank first."""
    return _findings(state, "is_lead ORDER BY rank DESC, first_seen, id", limit)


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
    found = []
    for *row, addresses in rows:
        peers = _busiest(state, row[0], "server", "server != ''")
        ports = _busiest(state, row[0], "port", "server = ''")
        row += vendor_of(row[3]), sorted(addresses.split(), key=lambda address: ":" in address)
        row += peers[:MAIN_PEERS], len(peers), ports[:SERVED_PORTS], len(ports)
        found.append(Device._make(row))
    return found


def device_names(state: Connection) -> dict[str, str]:
    """The label or else the name, by each address that one device alone has."""
    names: dict[str, str | None] = {}
    for name, addresses in state.execute("SELECT coalesce(label, name), addresses FROM devices"):
        for address in addresses.split():
            names[address] = None if address in names else name
    return {address: name for address, name in names.items() if name}


def _findings(state: Connection, which: str, limit: int) -> list[Finding]:
    columns = ", ".join(Finding._fields)
    rows = state.execute(f"SELECT {columns} FROM findings WHERE {which} LIMIT ?", [limit])
    return [Finding._make([*row, _record(line)]) for *row, line in rows]


def _record(line: str) -> Record:
    fields = json.loads(line)
    fields["nidsd"]["attack"] = fields["nidsd"].pop("class")
    return Record.model_validate(fields)


def _busiest(state: Connection, device: str, column: str, which: str) -> list[object]:
    query = (
        f"SELECT {column} FROM peers WHERE device = ? AND {which}"
        " GROUP BY 1 ORDER BY sum(sent + received) DESC, 1"
    )
    return [value for (value,) in state.execute(query, [device])]
