"""Turns the peer model's verdicts into leads, and with a fact beside them into a device's alert."""

import math
import time
from collections.abc import Sequence
from functools import partial
from operator import itemgetter

from nidsd.daemon.config.rules import Rule
from nidsd.daemon.config.schema import NO_MODEL, Config
from nidsd.daemon.detection.detector import Change, PeerModelStats
from nidsd.daemon.detection.infections.findings import MAX_SERVERS, Infection, Lead
from nidsd.daemon.detection.infections.input_names import PEER_FEATURES
from nidsd.daemon.detection.infections.looks import Looks
from nidsd.daemon.detection.infections.peer_model import PeerModel
from nidsd.daemon.detection.infections.silence import Silence
from nidsd.daemon.detection.infections.suspect import (
    LEAST_CHECK_INS,
    MONITORED,
    Suspect,
    goes_on,
    is_devices_doing,
    regular_rhythm,
    servers_in_step,
)
from nidsd.daemon.findings.detection import ModelName
from nidsd.daemon.findings.signs import LIFETIME
from nidsd.daemon.histogram import Histogram
from nidsd.daemon.inventory.listener import Peer
from nidsd.models.model import Model
from nidsd.models.model_file import load_info, load_model
from nidsd.models.preprocessing import Floats

CONTACTS = PEER_FEATURES.index("contacts")
SEVERAL_DEVICES = 3  # that use a named server, which is then a common service
MAX_DEVICES = 256  # with suspects that are sure enough for an alert: 8 MB; the oldest goes first
RANK_SCALE = 3  # log-odds above a lead's threshold, at which its rank of 0.5 has risen to 0.73
VERDICTS = "benign", "doubtful", "suspect", "sure"  # the last three: for a beacon, a lead, an alert


class Infections(Looks):
    """The detector of `bot`, `shell` and `beacon`. A device and a server give one lead, ever."""

    can_be_calibrated = True

    def __init__(self, config: Config, seed: int = 0, model: Model | None = None) -> None:
        """`model` takes the place of the settings'."""
        super().__init__(config, seed)
        self._given, self._mutes = model, list[Rule]()
        self._sure: dict[int, dict[Peer, Suspect]] = {}  # by the origin of a device's flows
        self._verdicts = dict.fromkeys(VERDICTS, 0)
        self._batch_seconds = Histogram(0.0001, 0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 1)
        self.prepare(config)(0)

    def prepare(self, config: Config) -> Change:
        model = PeerModel(self._given or load_model(config.peer_model))
        quiet = [] if config.model == NO_MODEL else load_info(config.model).quiet

        def change(now: int) -> None:
            self._model, self._config = model, config
            self._name = ModelName(model.model.info.name, model.model.hash)
            self._quiet = [*quiet, *model.model.info.quiet]
            self.mute(self._mutes)

        return change

    def mute(self, rules: Sequence[Rule]) -> None:
        self._mutes, config = list(rules), self._config
        self._silence = Silence(self._quiet, [*config.suppress, *rules], config.sensor_name)

    def stats(self) -> PeerModelStats:
        architecture = self._model.model.info.architecture.name
        verdicts = dict(self._verdicts)
        return PeerModelStats(self._name, architecture, verdicts, self._batch_seconds.buckets())

    def judge(self, peers: list[Peer], rows: Floats, reads_names: bool) -> None:
        """The surest go first, so that an alert names its likeliest server."""
        began = time.perf_counter()
        (odds, classes), least = self._model.judge(rows), self._model.thresholds(reads_names)
        self._batch_seconds.add(time.perf_counter() - began)
        looks = zip(odds.tolist(), rows[:, CONTACTS].tolist(), peers, classes.tolist(), strict=True)
        marked = [
            (its, peer, likeliest)
            for its, contacts, peer, likeliest in looks  # mostly too few for numpy to pay
            if its >= (least.beacon if contacts >= LEAST_CHECK_INS else least.lead)
        ]
        self._verdicts["benign"] += len(peers) - len(marked)
        for its, peer, likeliest in sorted(marked, key=itemgetter(0), reverse=True):
            verdict = "sure" if its >= least.alert else "suspect"
            self._verdicts["doubtful" if its < least.lead else verdict] += 1
            lead = self.open_under(peer)
            if its < least.alert and peer.is_reported and not lead:
                continue
            rank = _logistic((its - least.lead) / RANK_SCALE)
            if its < least.lead and not (rank := rank * self._beacon_weight(peer)):
                continue
            attack = self._model.model.info.classes[likeliest]
            suspect = Suspect(peer, peer.flow(), attack, _logistic(its), rank)
            if isinstance(lead, Lead):
                lead.follow(suspect)
            is_sure = its >= least.alert and is_devices_doing(peer)
            if self._is_news(suspect) and not (is_sure and self._accuse(suspect)):
                self._lead(suspect)

    def on_sign(self, origin: int) -> None:
        """The tracker is in the middle of a report, so this waits for it."""
        if origin in self._sure:
            self.tracker.at(self.share, self.inventory.now, lambda now: self._try_alert(origin))

    def _beacon_weight(self, peer: Peer) -> float:
        """Of a peer that the model only half suspects. It is 0 if that is to give no lead."""
        if not (regular_rhythm(peer) and self._has_room(peer, peer)):
            return 0
        others = servers_in_step(peer)
        return 0 if others >= MONITORED else 1 / (1 + others)

    def _is_news(self, suspect: Suspect) -> bool:
        peer, flow = suspect.peer, suspect.flow
        if peer.is_named and self.inventory.peers.use_of_server(peer)[0] >= SEVERAL_DEVICES:
            return False
        is_explained = self.tracker.signs.explain(flow, suspect.last)
        return not (is_explained or self._silence.covers(flow, self.inventory.names_of))

    def _lead(self, suspect: Suspect) -> None:
        peer, origin = suspect.peer, suspect.flow.origin
        if not peer.is_reported and self._has_room(peer, peer):
            self._mark(peer)
            # An alert is about its own ports, so it does not stand for this lead as a lead would.
            accused = self._sure.get(origin, ()) if self.open_under(origin) else ()
            siblings = (one for one in peer.device.peers.values() if one.server == peer.server)
            if not any(one.is_reported for one in siblings if one not in (peer, *accused)):
                self._open(Lead(suspect, self.inventory, self.tracker.signs))

    def _accuse(self, suspect: Suspect) -> bool:
        """Returns whether its device has an alert."""
        origin = suspect.flow.origin
        known = self._sure[origin] = self._sure.pop(origin, {})
        if len(known) >= MAX_SERVERS and suspect.peer not in known:
            del known[min(known, key=lambda peer: known[peer].last)]
        known.setdefault(suspect.peer, suspect)
        if len(self._sure) > MAX_DEVICES:
            del self._sure[next(iter(self._sure))]
        return self._try_alert(origin)

    def _try_alert(self, origin: int) -> bool:
        if not (suspects := self._suspects(origin)):
            return False
        if not self.open_under(origin):
            has_fact = (
                any(goes_on(one.peer) for one in suspects)
                or len({one.peer.server for one in suspects}) > 1
                or self.tracker.signs.words_for(origin, self.inventory.now)
            )
            if not (has_fact and self._has_room(origin, suspects[0].peer)):
                return False
            self._open(Infection(suspects[0], partial(self._suspects, origin), self.tracker.signs))
        for one in suspects:
            self._mark(one.peer)
            if isinstance(lead := self.open_under(one.peer), Lead):
                lead.is_taken_up = True
                self.tracker.end(self.share, one.peer, self.inventory.now)
        return True

    def _suspects(self, origin: int) -> list[Suspect]:
        """Those that go on come first. An open alert keeps those that have fallen silent."""
        known = self._sure.get(origin, {})
        for peer in [] if self.open_under(origin) else list(known):
            if self.inventory.now - known[peer].last >= LIFETIME:
                del known[peer]
        return sorted(filter(self._is_news, known.values()), key=lambda one: not goes_on(one.peer))

    def _has_room(self, key: object, peer: Peer) -> bool:
        return self.has_room(key, self.inventory.servers.shares.find(peer.device.key))

    def _mark(self, peer: Peer) -> None:
        peer.is_reported = True
        self.inventory.peers.touch(peer)

    def _open(self, finding: Lead | Infection) -> None:
        finding.model = self._name
        self.open(finding)


def _logistic(odds: float) -> float:
    return (1 + math.tanh(odds / 2)) / 2
