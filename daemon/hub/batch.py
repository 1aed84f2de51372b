"""Applies the sensors' messages to the hub's state, within one transaction.

A message counts only if its revision is above the stored one, so it may come twice, or late.
"""

from typing import Literal, NamedTuple, get_args

from nidsd.daemon.config.rules import Rule
from nidsd.daemon.config.schema import Config
from nidsd.daemon.escaping import printable
from nidsd.daemon.findings.record import Record
from nidsd.daemon.hub import position, suspects
from nidsd.daemon.inventory.records import DeviceRecord, Habits, PeerRecord, Records
from nidsd.daemon.outputs.notify.messages import is_sent
from nidsd.daemon.outputs.publish import messages
from nidsd.daemon.state import mutes
from nidsd.daemon.state.changes import Changes, FindingRow, SensorRow, id_at, row_of
from nidsd.daemon.state.database import Database
from nidsd.features.units import SECOND

Result = Literal["stored", "duplicate", "heartbeat", "too_many_sensors"]
RESULTS = get_args(Result)
MAX_SENSORS = 4096


class Delivery(NamedTuple):
    """A valid message. `time` is when the server took it."""

    sensor: str
    message: messages.Message
    size: int
    time: int
    advance: tuple[int, int] | None = None  # of the position, if it is the last of those that came


class Earlier(NamedTuple):
    """What the state had of a finding."""

    mute: int | None
    handled: int | None
    note: str | None
    last_seen: int

    def is_passed_by(self, row: FindingRow) -> bool:
        return row.last_seen > max(self.handled or 0, self.last_seen)


class Batch:
    """`rules` are the mutes in force. `alerts` gets the severity of each new incident."""

    def __init__(
        self, database: Database, config: Config, rules: dict[int, Rule], now: int
    ) -> None:
        self.alerts: list[int] = []
        self._database, self._state = database, database.connection
        self._config, self._rules, self._now = config, rules, now
        self._suspects: dict[suspects.Suspect, tuple[FindingRow, Record]] = {}
        self._known: set[str] = set()

    def take(self, delivery: Delivery) -> Result:
        sensor, message, time = delivery.sensor, delivery.message, min(delivery.time, self._now)
        if delivery.advance:
            position.advance(self._state, *delivery.advance)
        if sensor not in self._known and not self._admit(sensor, time):
            return "too_many_sensors"
        if isinstance(message, messages.Heartbeat):
            self._take_heartbeat(sensor, message, time)
            return "heartbeat"
        if not self._is_news(id := id_at(sensor, message.id), message.revision):
            return "duplicate"
        if isinstance(message, messages.FindingMessage):
            self._take_finding(sensor, message)
        elif isinstance(message, messages.Device):
            self._take_device(id, message)
        else:
            self._database.write(Changes(gone_devices={id}))
            self._state.execute("DELETE FROM received WHERE id = ?", [id])
        return "stored"

    def write_leads(self) -> None:
        hub = self._config.sensor_name
        for suspect, latest in self._suspects.items():
            if lead := suspects.lead_of(self._state, suspect, *latest, hub):
                row, _ = self._as_handled_here(row_of(lead)._replace(sensor=""))
                self._write(row, lead)
                self._state.execute("REPLACE INTO received VALUES (?, 0, ?)", [row.id, self._now])

    def _admit(self, sensor: str, time: int) -> bool:
        """Until its first heartbeat, a sensor is not expected to go on."""
        if not self._state.execute("SELECT 1 FROM sensors WHERE name = ?", [sensor]).fetchone():
            if self._state.execute("SELECT count(*) FROM sensors").fetchone()[0] > MAX_SENSORS:
                return False
            row = SensorRow(sensor, time, time, 0, "", status="replay")
            self._database.write(Changes(sensors={sensor: row}))
        self._known.add(sensor)
        return True

    def _is_news(self, id: str, revision: int) -> bool:
        written = self._state.execute(
            "INSERT INTO received VALUES (:id, :revision, :now) ON CONFLICT"
            " DO UPDATE SET revision = :revision, time = :now WHERE revision < :revision",
            {"id": id, "revision": revision, "now": self._now},
        )
        return written.rowcount > 0

    def _take_heartbeat(self, sensor: str, beat: messages.Heartbeat, time: int) -> None:
        """A replay under a live sensor's name says nothing of that one's health."""
        started, problems = max(time - beat.uptime * SECOND, 0), map(printable, beat.problems)
        row = SensorRow(
            sensor, started, time, beat.packets, "\n".join(problems), beat.backlog, beat.status
        )
        self._state.execute(
            f"UPDATE sensors SET {', '.join(f'{c} = :{c}' for c in SensorRow._fields[1:])}"
            " WHERE name = :name AND last_seen <= :last_seen"
            " AND (:status != 'replay' OR status = 'replay')",
            row._asdict(),
        )

    def _take_finding(self, sensor: str, message: messages.FindingMessage) -> None:
        record = message.record
        for end in filter(None, (record.nidsd.src_device, record.nidsd.dest_device)):
            end.label = self._label_of(id_at(sensor, end.id), end.label)
        row = row_of(record, sensor)._replace(raised=message.raised)
        if not message.handled:
            row, earlier = self._as_handled_here(row)
        else:
            row = row._replace(handled=message.handled, note=printable(message.note or ""))
            earlier = None
        # The sensor does not know that it was handled here, and takes the next attack for the same.
        is_renewed = earlier and earlier.handled and not row.is_lead and earlier.is_passed_by(row)
        if is_renewed:
            row = row._replace(handled=None, raised=row.last_seen)
        if (row := self._write(row, record)).mute:
            return
        # As at a sensor, one that outlasts or outgrows its mute is told.
        is_news = is_renewed or (earlier.mute and row.is_open if earlier else not message.is_old)
        if is_news and not row.handled:
            self.alerts += [row.severity] * (not row.is_lead)
            if self._config.notify and is_sent(self._config, row.attack, row.is_lead, row.severity):
                self._state.execute("REPLACE INTO untold VALUES (?)", [row.id])
        if suspect := suspects.suspect_in(record):
            suspects.note(self._state, suspect, row, record)
            self._suspects[suspect] = row, record

    def _as_handled_here(self, row: FindingRow) -> tuple[FindingRow, Earlier | None]:
        query = f"SELECT {', '.join(Earlier._fields)} FROM findings WHERE id = ?"
        if not (found := self._state.execute(query, [row.id]).fetchone()):
            return row, None
        earlier = Earlier._make(found)
        return row._replace(handled=earlier.handled, note=earlier.note), earlier

    def _write(self, row: FindingRow, record: Record) -> FindingRow:
        row = row._replace(mute=mutes.covering(self._rules, record))
        self._state.execute(f"REPLACE INTO findings VALUES ({', '.join('?' * len(row))})", row)
        return row

    def _take_device(self, id: str, message: messages.Device) -> None:
        fields = {name: value for name, value in message if name in DeviceRecord._fields}
        fields |= {"id": id, "label": self._label_of(id, message.label)}
        fields["habits"] = Habits(**dict(message.habits))
        peers = tuple(PeerRecord(id, **dict(peer), is_reported=False) for peer in message.peers)
        changes = Changes()
        changes.add_records(Records((DeviceRecord(**fields),), peers, gone_devices=(id,)))
        self._database.write(changes)

    def _label_of(self, device: str, sensors_own: str | None) -> str | None:
        """What the owner did at the hub stands, even if that was to take the label away."""
        query = "SELECT nullif(label, '') FROM labels WHERE device = ?"
        here = self._state.execute(query, [device]).fetchone()
        return here[0] if here else sensors_own
