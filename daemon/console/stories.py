"""The hosts that need attention, and what each has done or suffered, in order."""

from collections.abc import Iterator
from sqlite3 import Connection
from typing import Literal, NamedTuple

from nidsd.daemon.console import queries
from nidsd.daemon.findings.classes import attack_class
from nidsd.daemon.state import views
from nidsd.daemon.state.views import SIGNS_OF_INFECTION, Device, Scope, StoredFinding

Role = Literal["infected", "attacker", "victim"]

# What the source did, and what was done to the target. The other host's name follows.
VERBS = {
    "portscan": ("scanned", "was scanned by"),
    "dos": ("flooded", "was flooded by"),
    "ddos": ("joined a flood of", "was flooded by"),
    "bruteforce": ("guessed passwords at", "was sent password guesses by"),
    "webattack": ("probed the web server of", "had its web server probed by"),
    "breakin": ("probably got into", "was probably broken into by"),
    "spoofing": ("sent forged announcements to", "was misled by"),
    "tunnel": ("hid data in its traffic with", ""),
    "bot": ("had suspected malware traffic with", ""),
    "shell": ("opened a shell for", ""),
    "listed": ("matched a threat list by contacting", ""),
}


class End(NamedTuple):
    """One end of the incidents that call for attention: its column, and their rows."""

    column: str
    rows: str


SOURCES = End("src_device", f"findings INDEXED BY findings_by_source WHERE {views.CAUSED}")
TARGETS = End("dest_device", f"findings INDEXED BY findings_by_target WHERE {views.SUFFERED}")


class Step(NamedTuple):
    """A host's incidents of one class, at one end. `finding` is the latest."""

    finding: StoredFinding
    is_source: bool
    incidents: int
    began: int
    is_open: bool

    @property
    def verb(self) -> str:
        name = self.finding.record.nidsd.attack
        title = attack_class(name).title
        did, suffered = VERBS.get(name, (f"aimed {title} at", f"was the target of {title} from"))
        return did if self.is_source else suffered


class Story(NamedTuple):
    """Of a device, or else of the address in `id`."""

    id: str
    device: Device | None
    steps: list[Step]

    @property
    def role(self) -> Role:
        own = {step.finding.record.nidsd.attack for step in self.steps if step.is_source}
        if own.intersection(SIGNS_OF_INFECTION):
            return "infected"
        return "attacker" if own else "victim"

    @property
    def incidents(self) -> int:
        return sum(step.incidents for step in self.steps)


def hosts(state: Connection, scope: Scope) -> tuple[list[str], list[str]]:
    """The ids of the attackers, and of the other victims. In each, the gravest comes first."""
    grave = " OR ".join(f"class = '{name}'" for name in (*SIGNS_OF_INFECTION, "breakin"))

    def at(end: End, which: str) -> list[str]:
        query = (
            f"SELECT {end.column} FROM {end.rows} AND :sensor IN ('', sensor)"
            f" GROUP BY 1 HAVING {which} ORDER BY max({grave}) DESC, max(is_open) DESC,"
            " min(class) != max(class) DESC, max(last_seen) DESC"
        )
        return [id for (id,) in state.execute(query, scope._asdict())]

    attackers = dict.fromkeys(at(SOURCES, "1"))
    # What is attacked from inside is often a stranger's server, which is not ours to attend to.
    ours = "max(severity) = 2 OR dest_device IN (SELECT id FROM devices)"
    return list(attackers), [id for id in at(TARGETS, ours) if id not in attackers]


def stories_of(state: Connection, scope: Scope, ids: list[str]) -> list[Story]:
    devices = {one.id: one for one in views.devices_among(state, scope, ids)}
    return [Story(id, devices.get(id), steps_of(state, scope, id)) for id in ids]


def steps_of(state: Connection, scope: Scope, host: str) -> list[Step]:
    steps = [*_steps(state, scope, host, SOURCES), *_steps(state, scope, host, TARGETS)]
    return sorted(steps, key=lambda step: step.began)


def incidents_of(state: Connection, scope: Scope, host: str, last_row: int) -> list[str]:
    """The ids of all in its story that the state had when `last_row` was its last."""
    values = scope._asdict() | {"id": host, "row": last_row}
    parts = (
        f"SELECT id FROM {end.rows} AND {end.column} = :id AND rowid <= :row"
        for end in (SOURCES, TARGETS)
    )
    return [id for (id,) in state.execute(" UNION ".join(parts), values)]


def last_row(state: Connection) -> int:
    return state.execute("SELECT max(rowid) FROM findings").fetchone()[0] or 0


def _steps(state: Connection, scope: Scope, host: str, end: End) -> Iterator[Step]:
    """A pass over the index for each class takes less time than sorting it would."""
    rows, values = f"{end.rows} AND {end.column} = :id", {"now": scope.now, "id": host}
    for (name,) in state.execute(f"SELECT DISTINCT class FROM {rows}", values).fetchall():
        alike, values["class"] = f"{rows} AND class = :class", name
        query = (
            f"SELECT count(*), max(is_open), (SELECT first_seen FROM {alike} ORDER BY last_seen),"
            f" (SELECT rowid FROM {alike} ORDER BY last_seen DESC) FROM {alike}"
        )
        count, is_open, began, row = state.execute(query, values).fetchone()
        [latest] = queries.findings_at(state, [row])
        yield Step(latest, end is SOURCES, count, began, is_open)
