"""What any page may say of a finding or a device: whether it is muted, and what it is called."""

from sqlite3 import Connection

from nidsd.daemon.config.rules import Rule
from nidsd.daemon.state import mutes, views
from nidsd.daemon.state.changes import id_at, sensor_in


class Marks:
    """It reads all at once, since a page is rendered after its transaction."""

    def __init__(self, state: Connection, now: int) -> None:
        self.mutes = mutes.in_force(state, now)
        self._ids = {mute.id for mute in self.mutes}
        self._rules = {mute.rule for mute in self.mutes}
        self._words = [set(rule.split()) for rule in self._rules]
        self._names = views.device_names(state)

    def is_muted(self, finding: views.StoredFinding) -> bool:
        return finding.mute in self._ids

    def of_device(self, id: str) -> str:
        whole = str(rule_of_device(id))
        if self._rules & {whole, whole.split()[0], f"sensor={sensor_in(id)}"}:
            return "muted"
        return "partly muted" * any(map(set(whole.split()).issubset, self._words))

    def name_at(self, sensor: str | None, address: str) -> str | None:
        return self._names.get(id_at(sensor, address))


def rule_of_device(id: str) -> Rule:
    return mutes.parse_rule({"device": id.partition("@")[0], "sensor": sensor_in(id)})
