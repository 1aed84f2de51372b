"""What the report gathers during a replay, in bounded memory."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from nidsd.daemon.config.schema import Config
from nidsd.daemon.findings.events import Event
from nidsd.daemon.inventory.questions import QuestionLog, Witness
from nidsd.daemon.outputs.report.devices import Devices
from nidsd.daemon.outputs.report.failures import Failures
from nidsd.daemon.outputs.report.findings import Findings
from nidsd.daemon.outputs.report.spans import Spans
from nidsd.daemon.outputs.report.traffic import Traffic
from nidsd.daemon.pipeline.sink import Sink
from nidsd.daemon.state.changes import Changes
from nidsd.daemon.state.database import Database
from nidsd.features.flow_batch import FlowBatch
from nidsd.features.needs import Needs


class ReportContents(Sink, Witness):
    """The sink that feeds the page.

    `file_of` takes a flow's interface number. `faults` will say why a file was not read whole.
    """

    def __init__(
        self,
        config: Config,
        files: Sequence[str],
        file_of: Callable[[int], str | None],
        faults: Mapping[str, str],
    ) -> None:
        self.files, self.faults, self.has_names = files, faults, config.names
        self.labels = dict(config.device_labels)
        self.findings, self.devices, self.traffic = Findings(file_of), Devices(config), Traffic()
        self.failures, self._spans, self._file_of = Failures(), Spans(), file_of
        self.questions = QuestionLog(self.failures.add, only_failures=True)

    @property
    def needs(self) -> Needs:
        return Needs.BARE_ROWS | Needs.TIMELINE | Needs.SERVER_NAMES

    def follow(self, inventory: Any) -> None:
        self.devices.follow(inventory)

    def write_event(self, event: Event) -> None:
        self.findings.add(event)

    def write_flows(self, batch: FlowBatch) -> None:
        self.devices.add(batch)
        self.traffic.add(batch.rows, batch.row_names)
        self._spans.add(batch.rows)

    def flush(self) -> None:
        self.devices.finish()
        self.traffic.finish()
        self.questions.finish()

    def file_spans(self) -> dict[str | None, tuple[int, int]]:
        """The steady times at which each file's first flow and its last began."""
        spans: dict[str | None, tuple[int, int]] = {}
        for interface, (first, last) in self._spans.by_interface().items():
            known = spans.get(file := self._file_of(interface), (first, last))
            spans[file] = min(first, known[0]), max(last, known[1])
        return spans

    def state(self) -> Database:
        """The findings and the devices, as every view reads them. The caller closes it."""
        changes, database = Changes(), Database.in_memory()
        changes.add_records(self.devices.records(self.traffic.of_one_host))
        for row in self.findings.rows():
            changes.add_finding(row)
        with database.transaction():
            database.write(changes)
        return database
