"""Which sensors have gone silent. Only time in which the hub could have heard them counts."""

from collections.abc import Mapping

from nidsd.daemon.findings.record import timestamp
from nidsd.daemon.outputs.notify.messages import Notice
from nidsd.daemon.state.changes import SensorRow
from nidsd.daemon.state.schema import SILENT_SECONDS
from nidsd.daemon.wording import duration


class Silence:
    """`clock` is monotonic, and `now` the machine's time. Each silence is told once."""

    def __init__(self, sensors: Mapping[str, SensorRow], clock: float) -> None:
        self._told = {name for name, row in sensors.items() if row.status in ("silent", "stopped")}
        self._heard: dict[str, tuple[int, float]] = {}
        self._listening_since = clock

    def note_deaf(self, clock: float) -> None:
        self._listening_since = clock

    def review(
        self, sensors: Mapping[str, SensorRow], clock: float, now: int
    ) -> tuple[list[str], list[Notice]]:
        """Those that have just fallen silent, and the news of them and of those that are back."""
        silent, notices, heard = [], [], {}
        for name, row in sensors.items():
            stamp, since = self._heard.get(name, (None, clock))
            heard[name] = row.last_seen, since if stamp == row.last_seen else clock
            is_quiet = clock - max(heard[name][1], self._listening_since) > SILENT_SECONDS
            if name in self._told and row.status == "live" and stamp != row.last_seen:
                self._told.remove(name)
                notices.append(_notice(name, now, "the sensor is back", "it is heard again."))
            elif name not in self._told and row.status != "replay" and is_quiet:
                self._told.add(name)
                cause = "it was stopped" if row.status == "stopped" else "it is dead or cut off"
                told = f"{cause}, and was last heard {duration((now - row.last_seen) / 1e6)} ago."
                notices.append(_notice(name, now, "the sensor is silent", told))
            if is_quiet and row.status == "live":
                silent.append(name)
        self._heard, self._told = heard, self._told & heard.keys()
        return silent, notices


def _notice(sensor: str, now: int, headline: str, summary: str) -> Notice:
    return Notice("", 2, timestamp(now), headline, summary, sensor=sensor)
