"""What the report gathers during a replay, in bounded memory."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from nidsd.daemon.detection.events import Incident, IncidentEvent
from nidsd.daemon.pipeline.sink import Sink
from nidsd.features.addresses import Address, address_of
from nidsd.features.flow_batch import FlowBatch
from nidsd.features.needs import Needs
from nidsd.features.rows.senders import senders_of

MAX_INCIDENTS = 500  # of each severity
MAX_HOSTS = 100_000  # past this, the quieter half is forgotten


class ReportedIncident(NamedTuple):
    """An incident's latest event, and the time of its alert."""

    raised: int
    event: IncidentEvent


class Talker(NamedTuple):
    """A host, and what it sent."""

    address: Address
    payload: int
    packets: int
    flows: int


class ReportContents(Sink):
    """The sink that keeps the incidents and the busiest hosts for the page."""

    def __init__(self, files: Sequence[str]) -> None:
        self.files = files
        self.incidents: dict[Incident, ReportedIncident] = {}
        self.severities: Counter[int] = Counter()
        self.forgot_hosts = False
        self._leads: dict[Incident, IncidentEvent] = {}
        self._hosts: dict[tuple[int, ...], list[int]] = {}  # payload, packets, flows

    @property
    def needs(self) -> Needs:
        return Needs.ROWS | Needs.TIMELINE

    def write_event(self, event: IncidentEvent) -> None:
        if event.incident.is_lead:
            self._leads[event.incident] = event
            if len(self._leads) > MAX_INCIDENTS:
                self._leads = {one.incident: one for one in self.top_leads(MAX_INCIDENTS // 2)}
            return
        self.severities[event.severity] += event.state == "start"
        if known := self.incidents.get(event.incident):
            self.incidents[event.incident] = known._replace(event=event)
        elif event.state == "start" and self.severities[event.severity] <= MAX_INCIDENTS:
            self.incidents[event.incident] = ReportedIncident(event.time, event)

    def write_flows(self, batch: FlowBatch) -> None:
        for *host, payload, packets, flows in senders_of(batch.rows):
            totals = self._hosts.setdefault(tuple(host), [0, 0, 0])
            totals[:] = totals[0] + payload, totals[1] + packets, totals[2] + flows
        if len(self._hosts) > MAX_HOSTS:
            self._hosts = dict(self._ranked()[: MAX_HOSTS // 2])
            self.forgot_hosts = True

    def top_leads(self, count: int) -> list[IncidentEvent]:
        return sorted(self._leads.values(), key=lambda event: -event.evidence.rank)[:count]

    def top_talkers(self, count: int) -> list[Talker]:
        return [Talker(address_of(*host), *totals) for host, totals in self._ranked()[:count]]

    def _ranked(self) -> list[tuple[tuple[int, ...], list[int]]]:
        """By about what each put on the wire, where every packet has some 60 bytes of headers."""
        return sorted(self._hosts.items(), key=lambda host: -host[1][0] - 60 * host[1][1])
