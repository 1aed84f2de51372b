"""The health of the sensors, and of a hub, as a view shows it. Times are the machine's."""

import os
from pathlib import Path
from sqlite3 import Connection
from typing import Literal, NamedTuple

from nidsd.daemon.clock import uptime
from nidsd.daemon.state import mutes, pulse
from nidsd.daemon.state.changes import SensorRow
from nidsd.daemon.state.health import UNWRITTEN
from nidsd.daemon.state.schema import HEALTH_SECONDS
from nidsd.daemon.wording import duration

Health = Literal["well", "not well", "down", "silent", "replay", "muted", "unknown"]


class Sensor(NamedTuple):
    """A sensor, or a hub."""

    name: str
    started: int
    last_seen: int
    packets: int
    backlog: int
    health: Health
    problems: list[str]

    @property
    def is_running(self) -> bool:
        return self.health in ("well", "not well")


class Fleet(NamedTuple):
    """All who write to a state. Those with problems come first."""

    sensors: list[Sensor]
    hub: Sensor | None


def fleet(state: Connection, now: int, is_in_use: bool) -> Fleet:
    rows = list(
        map(SensorRow._make, state.execute("SELECT * FROM sensors ORDER BY last_seen DESC"))
    )
    (file,) = state.execute("SELECT CAST(file AS BLOB) FROM pragma_database_list").fetchone()
    latest = pulse.of(Path(os.fsdecode(file)).parent) if file and is_in_use else None
    if latest and not rows:  # it has not been able to write its name
        rows = [SensorRow("nidsd", 0, 0, 0, "")]
    if not (own := next((row for row in rows if row.status == "hub"), None)):
        # Only the latest can be the nidsd that is using the state.
        earlier = [_writer(row, now, False, None) for row in rows[1:]]
        return Fleet([_writer(row, now, is_in_use, latest) for row in rows[:1]] + earlier, None)
    hub, muted = _writer(own, now, is_in_use, latest), muted_sensors(state, now)
    sensors = [_remote(row, hub, row.name in muted) for row in rows if row is not own]
    return Fleet(sorted(sensors, key=lambda one: (not one.problems, one.name)), hub)


def muted_sensors(state: Connection, now: int) -> set[str]:
    """Those with a mute that has no other part; a rule names its sensor last."""
    rules = [mute.rule for mute in mutes.in_force(state, now)]
    return {rule.removeprefix("sensor=") for rule in rules if rule.startswith("sensor=")}


def _writer(row: SensorRow, now: int, is_running: bool, latest: pulse.Pulse | None) -> Sensor:
    problems = row.problems.splitlines()
    if latest:
        started, last_seen = (now - uptime() + time for time in (latest.started, latest.time))
        row = SensorRow(
            row.name, started, last_seen, latest.packets, "", latest.backlog, row.status
        )
        problems = [one for one in problems if one != UNWRITTEN] + [UNWRITTEN] * latest.is_failing
    if not is_running:
        lost = "no sensor is being heard" if row.status == "hub" else "nothing is being watched"
        return _sensor(row, "down", [f"it is not running, so {lost}"])
    if (silence := (now - row.last_seen) / 1e6) > 3 * HEALTH_SECONDS:
        problems = [f"it has written nothing for {duration(silence)}: it is stuck, or the state is"]
    return _sensor(row, "not well" if problems else "well", problems)


def _remote(row: SensorRow, hub: Sensor, is_muted: bool) -> Sensor:
    if is_muted or row.status == "replay":
        return _sensor(row, "muted" if is_muted else "replay", [])
    if row.status == "stopped":
        return _sensor(row, "down", ["it was stopped, so nothing is being watched there"])
    if row.status == "silent":
        return _sensor(row, "silent", ["it is dead, or cut off from the hub"])
    if hub.problems:
        return _sensor(row, "unknown", [])
    return _sensor(row, "not well" if row.problems else "well", row.problems.splitlines())


def _sensor(row: SensorRow, health: Health, problems: list[str]) -> Sensor:
    return Sensor(*row[:4], row.backlog, health, problems)
