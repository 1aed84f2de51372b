"""The queries by which a view reads the state. Times are capture time, in microseconds."""

import os
from collections.abc import Iterable
from pathlib import Path
from sqlite3 import Connection, DataError
from typing import NamedTuple

from nidsd.daemon.config.own_classes import noted_classes
from nidsd.daemon.config.rule_checks import checked_rule
from nidsd.daemon.config.rules import Rule, device_id, folded
from nidsd.daemon.config.schema import Config
from nidsd.daemon.findings.classes import CLASSES, SENSOR_CLASSES
from nidsd.daemon.findings.record import Record, parse_line
from nidsd.daemon.inventory.vendors import vendor_of
from nidsd.daemon.state.changes import id_at, sensor_in
from nidsd.daemon.state.database import is_hub
from nidsd.daemon.state.mutes import IN_FORCE
from nidsd.features.errors import UsageError

MAIN_PEERS = 3
SERVED_PORTS = 8
CANDIDATES_SHOWN = 8
RECORDS_SAMPLED = 200
# The target of these is a server that their source turns to, or a resolver, and no victim.
SIGNS_OF_INFECTION = "bot", "shell", "tunnel", "listed"
# Conditions on the fields of a Scope. A sensor still lists the incidents that a mute covers.
MUTED = f"(mute NOT NULL AND mute IN ({IN_FORCE}))"
AT_A_HUB = "EXISTS (SELECT 1 FROM sensors WHERE status = 'hub')"
SHOWN = f"NOT ({MUTED} AND (is_lead OR {AT_A_HUB})) AND :sensor IN ('', sensor)"
UNHANDLED = f"handled IS NULL AND NOT {MUTED}"
# The incidents that call for attention to their source, and to their target. One of severity 3 is
# routine, and the source of one of severity 2 is outside.
CAUSED = f"is_lead = 0 AND severity = 1 AND {UNHANDLED}"
SUFFERED = (
    f"is_lead = 0 AND severity < 3 AND {UNHANDLED} AND src_device != dest_device"
    f" AND {' AND '.join(f'class != {name!r}' for name in SIGNS_OF_INFECTION)}"
)
FROM_DEVICE = "findings INDEXED BY findings_by_source WHERE src_device = devices.id"
TO_DEVICE = "findings INDEXED BY findings_by_target WHERE dest_device = devices.id"
# For ORDER BY: attackers, then victims, then the rest.
BY_ROLE = (
    f"CASE WHEN EXISTS (SELECT 1 FROM {FROM_DEVICE} AND {CAUSED}) THEN 0"
    f" WHEN EXISTS (SELECT 1 FROM {TO_DEVICE} AND {SUFFERED}) THEN 1 ELSE 2 END"
)
OPEN = "is_open AND is_lead = 0 AND handled IS NULL"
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
    handled: int | None  # when, in the machine's time
    note: str | None  # the owner's. Without `handled`, it has come again since.
    mute: int | None  # one that covers it, which may have ended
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
    leads: int  # that are neither handled nor muted
    caused: int  # the incidents that call for attention, and whose source it is
    suffered: int  # and those whose victim it is
    vendor: str | None
    addresses: list[str]  # IPv4's first, and of each version the latest
    peers: list[str]  # the busiest domains, or else devices' names or addresses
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
    which = f"{OPEN} AND {SHOWN} ORDER BY severity, last_seen DESC"
    return findings(state, which, limit, **scope._asdict())


def open_count(state: Connection, scope: Scope) -> int:
    rows = f"findings INDEXED BY open_findings WHERE {OPEN} AND {SHOWN}"
    return state.execute(f"SELECT count(*) FROM {rows}", scope._asdict()).fetchone()[0]


def ended_incidents(state: Connection, scope: Scope, limit: int) -> list[StoredFinding]:
    """The latest first."""
    which = f"is_lead = 0 AND {SHOWN} AND NOT ({OPEN}) ORDER BY last_seen DESC"
    return findings(state, which, limit, **scope._asdict())


def leads(state: Connection, scope: Scope, limit: int = -1) -> list[StoredFinding]:
    """The highest rank first."""
    which = f"is_lead AND {SHOWN} AND handled IS NULL ORDER BY rank DESC, first_seen, id"
    return findings(state, which, limit, **scope._asdict())


def findings_from(state: Connection, start: str, sensor: str = "") -> list[StoredFinding]:
    """Those whose id starts so; two at most."""
    start, _, named = start.partition("@")
    which = "id >= :start AND id < :start || 'g' AND :sensor IN ('', sensor)"
    return findings(state, which, 2, start=start.lower(), sensor=named or sensor)


def finding_by_id(state: Connection, text: str, sensor: str = "") -> StoredFinding:
    """By its id or the start of that, as a person gives it."""
    found = findings_from(state, text.strip(), sensor) if text.strip() else []
    if len(found) > 1:
        raise UsageError(f"{text!r} is the start of several ids, such as {found[0].id}")
    if not found:
        raise UsageError(f"{text!r} is no id that nidsd status shows")
    return found[0]


def devices(state: Connection, limit: int = -1) -> list[Device]:
    """Attackers first, then victims, then others in an incident or a lead, and then the busiest."""
    ends = FROM_DEVICE, TO_DEVICE
    is_in = (
        " OR ".join(f"EXISTS (SELECT 1 FROM {end} AND is_lead = {kind})" for end in ends) + " DESC"
        for kind in (0, 1)
    )
    order = ", ".join([BY_ROLE, *is_in, "sent + received DESC, id"])
    values = Scope()._asdict() | {"limit": limit}
    rows = state.execute(f"SELECT id FROM devices ORDER BY {order} LIMIT :limit", values)
    return devices_among(state, Scope(), [id for (id,) in rows])


def devices_among(state: Connection, scope: Scope, ids: Iterable[str]) -> list[Device]:
    """In that order, without those that the state lacks."""
    ends = FROM_DEVICE, f"{TO_DEVICE} AND src_device != dest_device"
    counted = (
        [f"{end} AND is_lead = 0" for end in ends],
        [f"{end} AND is_lead = 1 AND {UNHANDLED}" for end in ends],
        [f"{FROM_DEVICE} AND {CAUSED}"],
        [f"{TO_DEVICE} AND {SUFFERED}"],
    )
    counts = (" + ".join(f"(SELECT count(*) FROM {rows})" for rows in each) for each in counted)
    query = (
        "SELECT id, label, name, mac, first_seen, last_seen, sent, received,"
        f" {', '.join(counts)}, addresses FROM devices WHERE id = :id"
    )
    names, found = device_names(state), []
    for id in dict.fromkeys(ids):
        for *row, addresses in state.execute(query, {"id": id, "now": scope.now}).fetchall():
            peers = _busiest(state, id, "server", "server != ''")
            ports = _busiest(state, id, "port", "server = ''")
            main = [names.get(id_at(sensor_in(id), str(one)), one) for one in peers[:MAIN_PEERS]]
            row += vendor_of(row[3]), sorted(addresses.split(), key=lambda address: ":" in address)
            row += main, len(peers), ports[:SERVED_PORTS], len(ports)
            found.append(Device._make(row))
    return found


def new_rule(state: Connection, given: object) -> Rule:
    """The checked rule of a mute that the owner asks for, in words or as a table."""
    return _with_device_id(state, checked_rule(given, _sensors(state), _classes(state)))


def device_of_rule(state: Connection, rule: Rule) -> str | None:
    """In words. Only at a hub is the rule's sensor a part of its device's id."""
    sensor = rule.sensor if is_hub(state) else None
    return device_in_words(state, id_at(sensor, rule.device or ""))


def device_in_words(state: Connection, id: str) -> str | None:
    """All by which its owner can tell a device from another, if the state has it."""
    query = "SELECT label, name, mac, addresses FROM devices WHERE id = ?"
    if not (row := state.execute(query, [id]).fetchone()):
        return None
    label, name, mac, addresses = row
    facts = {
        "labelled": label,
        "calls itself": name,
        "MAC": mac,
        "address": min(addresses.split(), key=lambda address: ":" in address, default=None),
        "made by": vendor_of(mac),
        "at": sensor_in(id),
    }
    return ", ".join(f"{word} {text}" for word, text in facts.items() if text)


def device_names(state: Connection) -> dict[str, str]:
    """The label or else the name, by each address that one device alone has. A hub adds @site."""
    names: dict[str, str | None] = {}
    query = "SELECT coalesce(label, name), sensor, addresses FROM devices"
    for name, sensor, addresses in state.execute(query):
        for address in (id_at(sensor, one) for one in addresses.split()):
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


def _sensors(state: Connection) -> set[str]:
    """A replay leaves its sensor's name only in its records."""
    latest = f"SELECT record FROM findings ORDER BY rowid DESC LIMIT {RECORDS_SAMPLED}"
    others = (
        "SELECT DISTINCT sensor FROM findings UNION SELECT DISTINCT sensor FROM devices"
        if is_hub(state)
        else f"SELECT json_extract(record, '$.host') FROM ({latest}) WHERE json_valid(record)"
    )
    rows = state.execute(f"SELECT name FROM sensors WHERE status != 'hub' UNION {others}")
    return {name for (name,) in rows if name} | (set() if is_hub(state) else {Config().sensor_name})


def _classes(state: Connection) -> set[str]:
    (file,) = state.execute("SELECT CAST(file AS BLOB) FROM pragma_database_list").fetchone()
    found = [name for (name,) in state.execute("SELECT DISTINCT class FROM findings")]
    usual = CLASSES if is_hub(state) else SENSOR_CLASSES
    return {*usual, *found, *noted_classes(Path(os.fsdecode(file)).parent)}


def device_by_text(state: Connection, text: str, sensor: str | None = None) -> str | None:
    """The id of the one that has this MAC, address, label or name."""
    try:  # an id comes first, since any device could announce another's as its name
        text, sensor = device_id(text.partition("@")[0]), sensor_in(text) or sensor
    except ValueError:
        found = _devices_called(state, text, sensor)
    else:
        found = _devices_at(state, text, sensor)
    if len(found) > 1:
        shown = [f"{id} ({device_in_words(state, id)})" for id in found[:CANDIDATES_SHOWN]]
        raise UsageError(f"{len(found):,} devices go by {text!r}; give one of {'; '.join(shown)}")
    return found[0] if found else None


def _with_device_id(state: Connection, rule: Rule) -> Rule:
    """So that a mute follows its device to a new address or name. At a hub it gets the sensor."""
    if not rule.device:
        return rule
    if not (id := device_by_text(state, rule.device, rule.sensor)):
        try:
            id = id_at(sensor_in(rule.device), device_id(rule.device.partition("@")[0]))
        except ValueError:
            advice = "give its MAC or its address"
            raise UsageError(f"no device goes by {rule.device!r}; {advice}") from None
    device, _, sensor = id.partition("@")
    if sensor and sensor not in _sensors(state):
        raise UsageError(f"device: there is no sensor {sensor!r}")
    return rule.model_copy(update={"device": device, "sensor": sensor or rule.sensor})


def _devices_called(state: Connection, name: str, sensor: str | None) -> list[str]:
    """By the owner's label if any has it, since a device may announce whatever name it likes."""
    query = f"SELECT id, label, name FROM devices WHERE {DEVICE_SHOWN} ORDER BY last_seen DESC"
    rows, wanted = state.execute(query, {"sensor": sensor or ""}).fetchall(), folded(name)
    labelled = [id for id, label, _ in rows if label and folded(label) == wanted]
    return labelled or [id for id, _, own in rows if own and folded(own) == wanted]


def _devices_at(state: Connection, address: str, sensor: str | None) -> list[str]:
    """By a MAC or an IP address."""
    query = (
        f"SELECT id FROM devices WHERE {DEVICE_SHOWN} AND"
        " (instr(id || '@', :it || '@') = 1 OR instr(' ' || addresses || ' ', ' ' || :it || ' '))"
    )
    found = [id for (id,) in state.execute(query, {"it": address, "sensor": sensor or ""})]
    is_one_site = len(set(map(sensor_in, found))) == 1
    return [id for id in found if is_one_site and id.partition("@")[0] == address] or found


def _busiest(state: Connection, device: str, column: str, which: str) -> list[object]:
    query = (
        f"SELECT {column} FROM peers WHERE device = ? AND {which}"
        " GROUP BY 1 ORDER BY sum(sent + received) DESC, 1"
    )
    return [value for (value,) in state.execute(query, [device])]
