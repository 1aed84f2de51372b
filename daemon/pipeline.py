"""The one pipeline that live capture and replay both drive."""

from collections.abc import Callable

from nidsd.daemon.capture.names import InterfaceNames
from nidsd.daemon.config import Config
from nidsd.daemon.detection.detector import Detector
from nidsd.daemon.detection.incidents import Notice
from nidsd.daemon.detection.jury import Verdicts
from nidsd.daemon.outputs.eve import record_of
from nidsd.daemon.outputs.outputs import Outputs
from nidsd.daemon.progress import clear_line
from nidsd.features.flows.table import FlowTable
from nidsd.features.meter import END_OF_TIME, FlowMeter
from nidsd.models.model import Model

Listener = Callable[[Verdicts], None]


class Pipeline:
    """The outputs are opened last, so that a refused model leaves them untouched."""

    def __init__(
        self,
        config: Config,
        model: Model,
        names: InterfaceNames,
        seed: int = 0,
        listener: Listener | None = None,
    ) -> None:
        self.detector = Detector(model, config, self._tell, seed)
        self.detector.listeners += [listener] if listener else []
        self.meter = FlowMeter(
            self._consume, max_flows=config.max_flows, batch_size=config.batch_size, seed=seed
        )
        self.outputs = Outputs(config)
        self.detector.inputs.subscribe(self.meter.table, rows_too=bool(config.flows))
        self._names = names
        self._stopped_at = END_OF_TIME

    def reconfigure(self, config: Config, model: Model) -> None:
        """All of it, or on an error none of it. Open flows stay."""
        change_detector = self.detector.prepare_change(model, config)
        change_outputs = self.outputs.prepare_change(config)
        self.meter.flush()
        change_detector(self.meter.table.now)
        change_outputs()
        self.detector.inputs.subscribe(self.meter.table, rows_too=bool(config.flows))

    def finish(self, stopped_at: int = END_OF_TIME) -> None:
        """End every flow and incident. The clock runs on, but no record is past `stopped_at`."""
        self._stopped_at = stopped_at
        self.meter.finish()
        self.detector.jury.incidents.end_all(self.meter.table.now)

    def _consume(self, table: FlowTable) -> None:
        self.detector.judge(table)
        self.outputs.write_rows(table.rows)

    def _tell(self, notice: Notice) -> None:
        notice = notice._replace(time=min(notice.time, self._stopped_at))
        interface = self._names[notice.flow.interface]
        clear_line()
        self.outputs.write_alert(record_of(notice, self.detector.model, interface))
