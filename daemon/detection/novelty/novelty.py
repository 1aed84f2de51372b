"""Finds a device with settled habits doing something new. Each kind is reported once a day.

Of any other device, such as a PC, it finds only a large upload to a new server.
"""

from dataclasses import dataclass, field

from nidsd.daemon.config.schema import Config
from nidsd.daemon.detection.detector import Behaviour, Detector, evidence_of
from nidsd.daemon.detection.novelty.missing import MissingDomains, asker_of
from nidsd.daemon.detection.novelty.trigger import LargeUploads
from nidsd.daemon.findings.detection import Details
from nidsd.daemon.findings.signs import Sign
from nidsd.daemon.inventory.device import FEW_PEERS
from nidsd.daemon.inventory.devices import MAX_DEVICES
from nidsd.daemon.inventory.listener import Answer, Device, Peer
from nidsd.daemon.wording import counted, size
from nidsd.features import protocols
from nidsd.features.flow_key import FlowKey
from nidsd.features.units import DAY, HOUR

BURST = 12  # new servers, or missing domains, in an hour; a gadget's change of cloud brings fewer
MISSING_FACTOR = 3  # times the most missing domains in an earlier hour, which some ask by habit
MAX_MISSING = 1000  # domains of one device that are told apart
MOST_PEERS = 2 * FEW_PEERS  # past this it has been reported, and each further peer costs much
FIRST_HIGH_PORT = 1024
SEVERAL_HIGH_PORTS = 5  # a device that has used as many picks them as it goes, as for calls
DOUBT = "an update of its firmware, or a new use by its owner, looks like this too"
UPLOAD_DOUBT = "a backup, or a video sent to a service that nobody here has used, looks the same"
RANKS = {"new_service": 0.55, "new_servers": 0.65, "missing_names": 0.7, "large_upload": 0.7}


@dataclass
class Lately:
    """What a device has done in this hour, and when each kind was last reported."""

    hour: int = 0
    servers: int = 0
    missing: int = 0
    usual_missing: int = 0  # the most in any earlier hour
    began: dict[str, int] = field(default_factory=dict)  # the first of each kind, in steady time
    reported: dict[str, int] = field(default_factory=dict)


class Novelties(Detector):
    """The detector of `novelty`."""

    def __init__(self, config: Config, seed: int = 0) -> None:
        super().__init__(config, seed)
        self._lately: dict[Device, Lately] = {}
        self._missing = MissingDomains()

    def trigger(self) -> LargeUploads:
        return LargeUploads(self._on_large_upload)

    def on_new_peer(self, peer: Peer) -> None:
        device = peer.device
        if not device.is_settled or len(device.peers) > MOST_PEERS:
            return
        others = [one for one in device.peers.values() if one is not peer]
        if peer.protocol in protocols.WITH_PORTS and _is_new_service(peer, others):
            service = f"{protocols.NAMES[peer.protocol]} port {peer.port}"
            did = f"used {service}, at {peer.server}" if peer.server else f"served {service}"
            self._report(
                device,
                "new_service",
                f"it {did}, for the first time",
                peer.own_flow(),
                peer.watched_since,
            )
        if peer.server and all(one.server != peer.server for one in others):
            lately = self._lately_of(device)
            lately.servers += 1
            began = lately.began.setdefault("new_servers", peer.watched_since)
            if lately.servers == BURST:
                seen = f"it talked to {BURST} new servers within an hour, such as {peer.server}"
                self._report(device, "new_servers", seen, peer.own_flow(), began)

    def on_answer(self, answer: Answer) -> None:
        question = answer.question
        if not answer.is_missing or question.domain.endswith(".arpa"):
            return
        if not (device := asker_of(question, self.inventory.devices)):
            return
        lately = self._lately_of(device)
        if lately.missing < MAX_MISSING:
            lately.missing += self._missing.add(question, device, self.inventory)
        began = lately.began.setdefault("missing_names", self.inventory.now)
        device.most_missing = max(device.most_missing, lately.missing)
        least = max(BURST, MISSING_FACTOR * lately.usual_missing)
        if lately.missing < least:
            return
        domains = counted(lately.missing, "domain")
        sign = Sign(self.inventory.now, f"asked for {domains} that do not exist")
        self.tracker.signs.note(question.flow.origin, "missing_names", sign)
        if device.is_settled:
            seen = (
                f"it asked for {domains} that do not exist within an hour, such as {question.name}"
            )
            self._report(device, "missing_names", seen, question.flow, began)

    def _on_large_upload(self, peer: Peer, is_to_it_alone: bool) -> None:
        device = peer.device
        if is_to_it_alone and not device.is_settled and self.inventory.is_new_server(peer):
            seen = f"it sent {size(peer.sent)} to {peer.server}, which is new to this network"
            details = Details("large_upload", seen, UPLOAD_DOUBT, RANKS["large_upload"])
            counts = {"flows": peer.watched, "packets": peer.packets, "sent": peer.sent}
            flow, span = peer.flow(), (peer.watched_since, self.inventory.now)
            evidence = evidence_of(flow, details, span, **counts, verified=peer.is_verified())
            self.open(Behaviour(peer, "novelty", lambda: evidence, quiet=0))
        elif device.is_settled and not is_to_it_alone:
            seen = (
                f"it sent {size(device.sent_this_hour)} out within an hour, the latest to"
                f" {peer.server or 'a client'}, and never more than {size(device.most_sent)} before"
            )
            self._report(device, "large_upload", seen, peer.own_flow(), device.sent_since)

    def _lately_of(self, device: Device) -> Lately:
        if len(self._lately) > 2 * MAX_DEVICES:
            self._lately = {one: its for one, its in self._lately.items() if not one.is_gone}
        lately, hour = self._lately.setdefault(device, Lately()), self.inventory.now // HOUR
        if hour != lately.hour:
            lately.hour, lately.servers, lately.usual_missing = hour, 0, device.most_missing
            lately.missing = 0
            lately.began.clear()
        return lately

    def _report(self, device: Device, facts: str, seen: str, flow: FlowKey, began: int) -> None:
        reported, now = self._lately_of(device).reported, self.inventory.now
        if facts in reported and now - reported[facts] < DAY:
            return
        reported[facts] = now
        summary = f"after {counted(device.days - 1, 'day')} of settled habits, {seen}"
        evidence = evidence_of(flow, Details(facts, summary, DOUBT, RANKS[facts]), (began, now))
        self.open(Behaviour((device, facts), "novelty", lambda: evidence, quiet=0))


def _is_new_service(peer: Peer, others: list[Peer]) -> bool:
    alike = [
        one for one in others if (one.protocol, not one.server) == (peer.protocol, not peer.server)
    ]
    ports = {one.port for one in alike}
    picks_ports = sum(port >= FIRST_HIGH_PORT for port in ports) >= SEVERAL_HIGH_PORTS
    return peer.port not in ports and not (peer.port >= FIRST_HIGH_PORT and picks_ports)
