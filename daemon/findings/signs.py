"""What each device has lately been found doing, so that one detector can build on another."""

from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

from nidsd.daemon.findings.classes import attack_class
from nidsd.daemon.findings.events import Event
from nidsd.features.addresses import Address, Network, is_narrow
from nidsd.features.flow_key import FlowKey
from nidsd.features.units import HOUR

LIFETIME = HOUR  # of a sign; over days, any busy PC would gather a few
MAX_DEVICES, MAX_OF_A_DEVICE = 1024, 8  # 4 MB; the oldest go first
FEW = 3  # targets or ports


class Sign(NamedTuple):
    """One thing that a device did. An alert's sign also says which traffic that was."""

    time: int
    words: str  # they follow "it"; empty if the owner has muted it
    ends_at: int = 0  # of its incident, unless more happens
    network: Network | None = None
    targets: tuple[Address, ...] = ()
    ports: tuple[int, ...] = ()  # empty if there are many


class Signs:
    """The latest signs, by the origin of their flows. Each new one is told to the `listeners`."""

    def __init__(self, listeners: Sequence[Callable[[int], None]] = ()) -> None:
        self._listeners = listeners
        self._by_origin: dict[int, dict[Hashable, Sign]] = {}

    def note(self, origin: int, key: Hashable, sign: Sign) -> None:
        """It takes the place of an earlier one under that key."""
        signs = self._by_origin[origin] = self._by_origin.pop(origin, {})
        earlier, signs[key] = signs.pop(key, None), sign
        if len(signs) > MAX_OF_A_DEVICE:
            del signs[next(iter(signs))]
        if len(self._by_origin) > MAX_DEVICES:
            del self._by_origin[next(iter(self._by_origin))]
        if sign.words and not (earlier and earlier.words and sign.time - earlier.time < LIFETIME):
            for listener in self._listeners:
                listener(origin)

    def note_alert(self, report: Event, ends_at: int, is_muted: bool) -> None:
        evidence, title = report.evidence, attack_class(report.finding.attack).title
        sign = Sign(
            evidence.last,
            "" if is_muted else f"raised an alert for {title}",
            ends_at,
            evidence.target_network if is_narrow(evidence.target_network) else None,
            tuple(host for host, _ in evidence.top_targets[:FEW]),
            tuple(port for port, _ in evidence.top_ports) if evidence.ports <= FEW else (),
        )
        self.note(evidence.example.origin, report.finding.serial, sign)

    def words_for(self, origin: int, now: int) -> list[str]:
        signs = self._by_origin.get(origin, {}).values()
        words = (one.words for one in signs if one.words and now - one.time < LIFETIME)
        return list(dict.fromkeys(words))

    def explain(self, flow: FlowKey, now: int) -> bool:
        """Whether an alert, muted or not, is about this flow."""
        return any(
            now <= one.ends_at
            and (flow.server in one.targets or (one.network and flow.server in one.network))
            and (flow.server_port in one.ports or not one.ports)
            for one in self._by_origin.get(flow.origin, {}).values()
        )
