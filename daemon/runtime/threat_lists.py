"""Keeps the threat lists current. In live capture, a thread reads each again when it changes."""

import logging
import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from nidsd.daemon.config.schema import Config
from nidsd.daemon.detection.detector import Detector
from nidsd.daemon.detection.threats.findings import BY_ADDRESS
from nidsd.daemon.detection.threats.listed import LISTED, MAX_REPORTED, ThreatLists
from nidsd.daemon.detection.threats.stored import ANY_DEVICE, History
from nidsd.features.errors import NidsdError

if TYPE_CHECKING:
    from nidsd.daemon.detection.threats.files import Stamp, ThreatList

log = logging.getLogger(__name__)

POLL_SECONDS = 1  # a changed file is read once it has stayed the same for so long
# Capture needs the interpreter for every batch, and Python would yield it only every 5 ms.
PAUSE_SECONDS = 0.0001
MAX_ADDRESSES = 65_536  # of domains, the latest in the state: 15 MB while the peers are checked


class _ClosedError(Exception):
    """The capture has ended."""


class ListKeeper:
    """The lists in force, by their paths. Any thread may read `lists` and `reads`."""

    def __init__(self, config: Config, detectors: Sequence[Detector], seed: int) -> None:
        self._detector = next((one for one in detectors if isinstance(one, ThreatLists)), None)
        self.lists = self._detector.take_lists() if self._detector else {}
        self.reads = Counter(applied=0, refused=0)
        self._config, self._seed = config, seed
        self._failing: dict[str, Stamp] = {}  # the versions that were refused
        self._is_reloaded = self._is_check_due = self._is_closed = False
        self._wake = threading.Event()
        self._thread: threading.Thread | None = None

    def start(self) -> None:
        for one in self.lists.values():
            one.report()
        self._watch()

    def check_known_peers(self) -> None:
        """Call it when the state has been loaded."""
        if self._thread:
            self._is_check_due = True
        elif self.lists:
            self._offer()

    def prepare(self, config: Config) -> Callable[[], None]:
        """Check that any new list can be opened. The result has them all read again, meanwhile."""
        for path in [one for one in config.threat_list if one not in self._config.threat_list]:
            from nidsd.daemon.detection.threats.files import check_readable

            check_readable(path)

        def change() -> None:
            self._config, self._is_reloaded = config, True
            self._watch()
            self._wake.set()

        return change

    def problems(self) -> list[str]:
        return [f"its threat list {Path(path).name} cannot be read" for path in list(self._failing)]

    def close(self) -> None:
        self._is_closed = True
        self._wake.set()
        if self._thread:
            self._thread.join(POLL_SECONDS)  # a file system may hang

    def _watch(self) -> None:
        if self._config.iface and self._config.threat_list and self._detector and not self._thread:
            self._thread = threading.Thread(target=self._run, name="lists", daemon=True)
            self._thread.start()

    def _run(self) -> None:
        from nidsd.daemon.detection.threats.files import stamp_of

        stamps: dict[str, Stamp] = {}
        with suppress(_ClosedError):
            while not self._is_closed:
                self._wake.clear()
                if is_reloaded := self._is_reloaded:
                    self._is_reloaded = False
                paths = self._config.threat_list
                earlier, stamps = stamps, {path: stamp_of(path) for path in paths}
                due = [
                    path
                    for path, stamp in stamps.items()
                    if is_reloaded or self._last_tried(path) != stamp == earlier.get(path)
                ]
                self._update(paths, {path: stamps[path] for path in due})
                self._wake.wait(POLL_SECONDS)

    def _last_tried(self, path: str) -> "Stamp | None":
        in_force = self.lists.get(path)
        return self._failing.get(path, in_force.stamp if in_force else None)

    def _update(self, paths: Sequence[str], due: "dict[str, Stamp]") -> None:
        """Each is handed over as soon as it is read, so that only one is held twice."""
        self._failing = {path: one for path, one in self._failing.items() if path in paths}
        if self._is_check_due or self.lists.keys() - paths:
            self._is_check_due = False
            self.lists = {path: one for path, one in self.lists.items() if path in paths}
            self._offer()
        for path, stamp in due.items():
            try:
                found = self._read(path, paths)
            except NidsdError as error:
                outcome = "the old list stays" if path in self.lists else "it is not in force"
                log.error("%s; %s", error, outcome)
                self._failing[path] = stamp
                self.reads["refused"] += 1
                continue
            self.lists = self.lists | {path: found}
            self._offer()
            self._failing.pop(path, None)
            self.reads["applied"] += 1
            found.report()

    def _read(self, path: str, paths: Sequence[str]) -> "ThreatList":
        from nidsd.daemon.detection.threats.files import MAX_ENTRIES, name_of, read_list

        others = sum(one.table.count for its, one in self.lists.items() if its != path)
        had_end = path in self.lists and self.lists[path].has_end
        name = name_of(path, paths)
        return read_list(path, name, MAX_ENTRIES - others, self._seed, self._pause, had_end)

    def _pause(self) -> None:
        if self._is_closed:
            raise _ClosedError
        time.sleep(PAUSE_SECONDS)

    def _offer(self) -> None:
        assert self._detector
        state = self._config.state
        history = _history_in(Path(state)) if state and self.lists else History()
        self._detector.offer([one.table for one in self.lists.values()], history)


def _history_in(folder: Path) -> History:
    """Nothing if the state cannot be read, which its writer reports."""
    from nidsd.daemon.state.access import opened

    addresses: dict[str, list[str]] = {}
    with suppress(NidsdError), opened(folder) as state:
        query = "SELECT domain, address FROM domains ORDER BY last_seen DESC LIMIT ?"
        for domain, address in state.execute(query, [MAX_ADDRESSES]):
            addresses.setdefault(domain, []).append(address)
        query = (
            "SELECT src_device, dest_ip, domain, is_lead, json_extract(record, ?) FROM findings"
            " WHERE class = ? ORDER BY is_lead, last_seen DESC LIMIT ?"
        )
        findings = []
        values = "$.nidsd.evidence.facts", LISTED, MAX_REPORTED // 3
        for device, address, domain, is_lead, facts in state.execute(query, values):
            subject = address if facts == BY_ADDRESS else domain
            pairs = (device, address), (device, domain), (ANY_DEVICE, subject)
            findings += [(who, server, bool(is_lead)) for who, server in pairs if server]
        return History(addresses, findings)
    return History()
