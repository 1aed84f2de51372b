"""Finds a device with settled habits doing something new. Each kind is told once a day at most."""

from dataclasses import dataclass, field

from nidsd.daemon.detection.events import Account
from nidsd.daemon.detection.follower import Follower, evidence_of
from nidsd.daemon.detection.wording import counted, size
from nidsd.daemon.inventory.devices import MAX_DEVICES
from nidsd.daemon.inventory.listener import Answer, Device, Peer
from nidsd.features import protocols
from nidsd.features.flow_key import FlowKey
from nidsd.features.units import DAY, HOUR

BURST = 12  # new servers, or domains that do not exist, in an hour
MAX_MISSING = 1000  # that are told apart
SEVERAL_HIGH_PORTS = 5  # a device that has used as many picks them as it goes
DOUBT = "an update of its firmware, or a new use by its owner, looks like this too"
RANKS = {"new_service": 0.55, "new_servers": 0.65, "missing_names": 0.7, "large_upload": 0.7}


@dataclass
class Lately:
    """What a device has done in this hour, and when each kind was last told."""

    hour: int = 0
    servers: int = 0
    missing: set[str] = field(default_factory=set)
    usual_missing: int = 0  # the most in any earlier hour
    told: dict[str, int] = field(default_factory=dict)


class Novelties(Follower):
    """The detector of `novelty`."""

    attack = "novelty"

    def __init__(self) -> None:
        super().__init__()
        self._lately: dict[Device, Lately] = {}

    def on_new_peer(self, peer: Peer) -> None:
        device = peer.device
        if not device.is_settled:
            return
        others = [one for one in device.peers.values() if one is not peer]
        if peer.protocol in protocols.WITH_PORTS and _is_new_service(peer, others):
            service = f"{protocols.NAMES[peer.protocol]} port {peer.port}"
            did = f"used {service}, at {peer.server}" if peer.server else f"served {service}"
            self._tell(device, "new_service", f"it {did}, for the first time", peer.flow())
        if peer.server and all(one.server != peer.server for one in others):
            lately = self._lately_of(device)
            lately.servers += 1
            if lately.servers == BURST:
                seen = f"it talked to {BURST} new servers within an hour, such as {peer.server}"
                self._tell(device, "new_servers", seen, peer.flow())

    def on_answer(self, answer: Answer) -> None:
        question = answer.question
        if not answer.is_missing or question.domain.endswith(".arpa"):
            return
        if not (device := self.inventory.devices.device_at(question.flow.client)):
            return
        lately = self._lately_of(device)
        if len(lately.missing) < MAX_MISSING:
            lately.missing.add(question.domain or question.name)
        device.most_missing = max(device.most_missing, len(lately.missing))
        if device.is_settled and len(lately.missing) >= max(BURST, 3 * lately.usual_missing):
            domains = counted(len(lately.missing), "domain")
            seen = (
                f"it asked for {domains} that do not exist within an hour, such as {question.name}"
            )
            self._tell(device, "missing_names", seen, question.flow)

    def on_large_upload(self, peer: Peer) -> None:
        device = peer.device
        if device.is_settled:
            seen = (
                f"it sent {size(device.sent_this_hour)} out within an hour, the latest to"
                f" {peer.server or 'a client'}, and never more than {size(device.most_sent)} before"
            )
            self._tell(device, "large_upload", seen, peer.flow())

    def _lately_of(self, device: Device) -> Lately:
        if len(self._lately) > 2 * MAX_DEVICES:
            self._lately = {one: its for one, its in self._lately.items() if not one.is_gone}
        lately, hour = self._lately.setdefault(device, Lately()), self.inventory.now // HOUR
        if hour != lately.hour:
            lately.hour, lately.servers, lately.usual_missing = hour, 0, device.most_missing
            lately.missing.clear()
        return lately

    def _tell(self, device: Device, facts: str, seen: str, flow: FlowKey) -> None:
        told, now = self._lately_of(device).told, self.inventory.now
        if facts in told and now - told[facts] < DAY:
            return
        told[facts] = now
        if flow.client not in device.addresses:  # the device is the source of its lead
            ends = flow.server, flow.server_port, flow.client, flow.client_port
            flow = FlowKey(*ends, flow.protocol, interface=flow.interface)
        summary = f"after {counted(device.days - 1, 'day')} of settled habits, {seen}"
        account = Account(facts, summary, DOUBT, RANKS[facts])
        evidence = evidence_of(flow, account, (now - HOUR, now), flows=1, packets=0, sent=0)
        self.open((device, facts), lambda: evidence, quiet=0)


def _is_new_service(peer: Peer, others: list[Peer]) -> bool:
    alike = [
        one for one in others if (one.protocol, not one.server) == (peer.protocol, not peer.server)
    ]
    ports = {one.port for one in alike}
    picks_ports = sum(port >= 1024 for port in ports) >= SEVERAL_HIGH_PORTS
    return peer.port not in ports and not (peer.port >= 1024 and picks_ports)
