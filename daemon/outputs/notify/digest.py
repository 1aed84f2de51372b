"""The regular message that says that a sensor or a hub is well, and what it has found.

It falls due at eight in the morning, by the machine's clock; a weekly one on Monday. One that was
missed goes when nidsd next runs.
"""

import logging
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path
from sqlite3 import Connection
from typing import NamedTuple

from nidsd.daemon.clock import wall_clock
from nidsd.daemon.config.schema import Config
from nidsd.daemon.findings.classes import NEW_DEVICE, attack_class
from nidsd.daemon.findings.record import timestamp
from nidsd.daemon.findings.sentences import headline
from nidsd.daemon.outputs.notify.messages import DIGEST, LEAST_SEVERITY, MAX_LINE, Notice, plain
from nidsd.daemon.paths import replace_file
from nidsd.daemon.state import views
from nidsd.daemon.state.access import opened
from nidsd.daemon.state.sensors import fleet
from nidsd.daemon.wording import TO_THE_MINUTE, counted, local_time
from nidsd.features.errors import NidsdError
from nidsd.features.units import SECOND

log = logging.getLogger(__name__)

FILE_NAME = "digest"  # in the state's folder: when the last one was made
HOUR_OF_DAY = 8
LOOK_SECONDS = 5  # between looks at the clock, and before the first, by when the health is known
SHOWN = 3  # of each kind of finding, and of the sensors that are not well
KINDS = {  # each with its condition and its order
    "incident": ("is_lead = 0", "handled NOT NULL, severity, last_seen DESC"),
    "lead": (f"is_lead = 1 AND class != '{NEW_DEVICE}' AND handled IS NULL", "rank DESC"),
    "new device": (f"is_lead = 1 AND class = '{NEW_DEVICE}'", "last_seen DESC"),
}


class Glance(NamedTuple):
    """What a sensor knows without its state. The counts are by class, since its start."""

    problems: Sequence[str] = ()
    incidents: Mapping[str, int] = {}
    leads: Mapping[str, int] = {}


def latest_due(now: int, period: str) -> int:
    """The last moment, up to now, at which a digest fell due."""
    day = datetime.fromtimestamp(now // SECOND) - timedelta(hours=HOUR_OF_DAY)
    day -= timedelta(days=day.weekday() * (period == "weekly"))
    return int(day.replace(hour=HOUR_OF_DAY, minute=0, second=0).timestamp()) * SECOND


class Digest:
    """The thread that makes each digest, and gives it to `put`. Its driver sets `glance`."""

    def __init__(self, config: Config, put: Callable[[Sequence[Notice]], None]) -> None:
        self.glance = self._reported = Glance()
        self._period, self._put, self._is_hub = config.digest, put, config.is_hub
        self._folder = Path(config.state) if config.state else None
        self._since, self._stopped = 0, threading.Event()

    def start(self) -> None:
        threading.Thread(target=self._run, name="digest", daemon=True).start()

    def close(self) -> None:
        self._stopped.set()

    def look(self, now: int) -> None:
        """Make a digest if one is due."""
        if self._folder and not self._since:
            with suppress(OSError, ValueError):
                self._since = int((self._folder / FILE_NAME).read_text())
        if not 0 < self._since <= now:  # the first run, or the clock has been set back
            self._note(now)
        elif self._since < latest_due(now, self._period):
            title = f"{self._period} digest"
            text = "\n".join(line[:MAX_LINE] for line in self._lines(now))
            self._put([Notice("", LEAST_SEVERITY, timestamp(now), title, text, attack=DIGEST)])
            self._note(now)

    def _run(self) -> None:
        while not self._stopped.wait(LOOK_SECONDS):
            self.look(wall_clock())

    def _note(self, now: int) -> None:
        self._since, self._reported = now, self.glance
        if self._folder:
            with suppress(OSError):  # the state's writer says why
                replace_file(self._folder / FILE_NAME, b"%d\n" % now)

    def _lines(self, now: int) -> list[str]:
        """The first holds nothing from the network, and each says less than the one before."""
        since = f"Since {local_time(self._since, TO_THE_MINUTE)}"
        problems = list(self.glance.problems)
        if self._folder:
            try:
                with opened(self._folder) as state:
                    found = _found(state, views.Scope(now), self._since)
                    health = _fleet(state, now) if self._is_hub else [_health(problems)]
                return [f"{health[0]} {since}: {found[0]}", *health[1:], *found[1:]]
            except NidsdError as error:
                log.error("digest: %s", error)
                problems.append("its state cannot be read")
        incidents = Counter(self.glance.incidents) - Counter(self._reported.incidents)
        leads = Counter(self.glance.leads) - Counter(self._reported.leads)
        new = leads.pop(NEW_DEVICE, 0)
        totals = _totals([incidents.total(), leads.total(), new])
        by_class = [*_by_class("Incidents", incidents), *_by_class("Leads", leads)]
        return [f"{_health(problems)} {since}: {totals}", *by_class]


def _health(problems: Sequence[str], who: str = "The sensor") -> str:
    return f"{who} is NOT well: {plain('; '.join(problems))}." if problems else f"{who} is well."


def _fleet(state: Connection, now: int) -> list[str]:
    sensors, hub = fleet(state, now, is_in_use=True)
    live = [one for one in sensors if one.health not in ("replay", "muted")]
    ill = [one for one in live if one.health != "well"]
    well = f"Sensors that are well: {len(live) - len(ill):,} of {len(live):,}."
    troubles = [_health(one.problems or [one.health], one.name) for one in ill[:SHOWN]]
    return [f"{_health(hub.problems if hub else (), 'The hub')} {well}", *troubles]


def _found(state: Connection, scope: views.Scope, since: int) -> list[str]:
    """The totals, and then a line for each of the first few."""
    totals, lines, values = [], [], scope._asdict() | {"since": since}
    for noun, (condition, order) in KINDS.items():
        which = f"{condition} AND last_seen >= :since AND {views.SHOWN}"
        query = f"SELECT count(*) FROM findings WHERE {which}"
        totals.append(state.execute(query, values).fetchone()[0])
        for one in views.findings(state, f"{which} ORDER BY {order}", SHOWN, **values):
            grade = "Lead" if one.is_lead else f"Severity {one.record.alert.severity}"
            grade = "" if noun == "new device" else f"{grade}{', handled' * bool(one.handled)}: "
            lines.append(f"{grade}{headline(one.record, plain)} ({one.id})")
    return [_totals(totals), *lines]


def _totals(counts: Sequence[int]) -> str:
    return "{}, {} and {}.".format(*map(counted, counts, KINDS))


def _by_class(title: str, counts: Counter[str]) -> Iterator[str]:
    if counts:
        parts = [f"{plain(attack_class(name).title)} ({n:,})" for name, n in counts.most_common()]
        yield f"{title}: {', '.join(parts)}."
