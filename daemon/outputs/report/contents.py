"""What the report gathers during a replay, in bounded memory."""

from collections.abc import Callable, Sequence
from typing import Any

from nidsd.daemon.config.schema import Config
from nidsd.daemon.findings.events import Event
from nidsd.daemon.outputs.report.devices import Devices
from nidsd.daemon.outputs.report.findings import Findings
from nidsd.daemon.outputs.report.traffic import Traffic
from nidsd.daemon.pipeline.sink import Sink
from nidsd.daemon.state.changes import Changes
from nidsd.daemon.state.database import Database
from nidsd.features.flow_batch import FlowBatch
from nidsd.features.needs import Needs


class ReportContents(Sink):
    """The sink that feeds the page. `file_of` takes a flow's interface number."""

    def __init__(
        self, config: Config, files: Sequence[str], file_of: Callable[[int], str | None]
    ) -> None:
        self.files, self.has_names = files, config.names
        self.findings, self.devices, self.traffic = Findings(file_of), Devices(config), Traffic()

    @property
    def needs(self) -> Needs:
        return Needs.ROWS | Needs.TIMELINE | Needs.SERVER_NAMES

    def follow(self, inventory: Any) -> None:
        self.devices.follow(inventory)

    def write_event(self, event: Event) -> None:
        self.findings.add(event)

    def write_flows(self, batch: FlowBatch) -> None:
        self.devices.add(batch)
        self.traffic.connections.add(batch.rows, batch.row_names)

    def flush(self) -> None:
        self.devices.finish()
        self.traffic.connections.finish()

    def state(self) -> Database:
        """The findings and the devices, as every view reads them. The caller closes it."""
        changes, database = Changes(), Database.in_memory()
        changes.add_records(self.devices.records(self.traffic.of_one_host()))
        for row in self.findings.rows():
            changes.add_finding(row)
        with database.transaction():
            database.write(changes)
        return database
