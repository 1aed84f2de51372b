"""The sinks that hold the library's results until the caller takes them."""

import logging
from collections import deque
from collections.abc import Generator, Sequence
from typing import Any, Generic, TypeVar

from nidsd.daemon.config.schema import Config
from nidsd.daemon.findings.events import Event
from nidsd.daemon.findings.record import Record
from nidsd.daemon.inventory.questions import Asked, QuestionLog, Witness
from nidsd.daemon.pipeline.sink import Sink
from nidsd.features.flow_batch import FlowBatch
from nidsd.features.needs import Needs
from nidsd.models.datasets.label_rules import LabelRule

log = logging.getLogger(__name__)

Item = TypeVar("Item")

BATCH_ROWS = 8192


class Collector(Sink, Generic[Item]):
    """A sink whose results wait in `ready`. Those that need Arrow import it, since that is slow."""

    def __init__(self) -> None:
        self.ready: deque[Item] = deque()

    def label_by(self, rules: Sequence[LabelRule]) -> None:
        pass

    def take(self) -> Generator[Item, None, None]:
        while self.ready:
            yield self.ready.popleft()


class Starts(Collector[Record]):
    """The collector of alerts, or else of leads."""

    def __init__(self, *, of_leads: bool) -> None:
        super().__init__()
        self._of_leads = of_leads

    def write_event(self, event: Event) -> None:
        if event.state == "start" and event.finding.is_lead == self._of_leads:
            self.ready.append(event.record)


class FlowBatches(Collector[Any]):
    """The collector of flows, as Arrow record batches."""

    def __init__(self, config: Config) -> None:
        from nidsd.daemon.outputs.flows.arrow import ArrowEncoder

        super().__init__()
        self.encoder = ArrowEncoder(config)

    @property
    def needs(self) -> Needs:
        return self.encoder.needs

    def label_by(self, rules: Sequence[LabelRule]) -> None:
        self.encoder.rules = rules

    def write_flows(self, batch: FlowBatch) -> None:
        if (rows := self.encoder.encode(batch)) is not None:
            self.ready.append(rows)


class DeviceBatches(Collector[Any]):
    """The collector of devices, as one record batch at the end."""

    @property
    def needs(self) -> Needs:
        # Only an observed flow outlasts its first FIN, and the command counts what comes after.
        return Needs.SIGHTINGS | Needs.OBSERVATIONS

    def follow(self, inventory: Any) -> None:
        self._inventory = inventory

    def flush(self) -> None:
        from nidsd._tables import device_batch

        devices, peers = self._inventory.devices, self._inventory.peers
        if devices.refused or devices.evicted or peers.evicted:
            log.warning("there were too many devices or peers to keep, so some are missing")
        self.ready.append(device_batch(self._inventory.records()))


class QuestionBatches(Collector[Any], Witness):
    """The collector of DNS questions, as record batches."""

    def __init__(self) -> None:
        super().__init__()
        self._asked: list[Asked] = []
        self.questions = QuestionLog(self._asked.append)

    @property
    def needs(self) -> Needs:
        return Needs.SIGHTINGS

    def write_flows(self, batch: FlowBatch) -> None:
        if len(self._asked) >= BATCH_ROWS:
            self._pack()

    def flush(self) -> None:
        self.questions.finish()
        if self._asked:
            self._pack()

    def _pack(self) -> None:
        from nidsd._tables import question_batch

        self.ready.append(question_batch(self._asked))
        self._asked.clear()
