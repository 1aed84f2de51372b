"""The one pipeline that live capture and replay both drive."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from nidsd.daemon.capture.names import InterfaceNames
from nidsd.daemon.cli.terminal import clear_line
from nidsd.daemon.config.schema import NO_MODEL, Config
from nidsd.daemon.detection.classifier.classifier import Detector
from nidsd.daemon.detection.classifier.correlator import Verdicts
from nidsd.daemon.detection.classifier.incidents import Notice
from nidsd.daemon.outputs.alerts.eve import record_of
from nidsd.daemon.outputs.router import Outputs
from nidsd.daemon.pipeline.worker import BatchWorker
from nidsd.features.errors import NidsdError
from nidsd.features.meter import END_OF_TIME, Batch, FlowMeter
from nidsd.models.model_file import load_model

if TYPE_CHECKING:
    from nidsd.daemon.outputs.report.contents import Findings

Listener = Callable[[Verdicts], None]


class Pipeline:
    """The outputs are opened last, so that a refused model leaves them untouched."""

    def __init__(
        self,
        config: Config,
        names: InterfaceNames,
        seed: int = 0,
        listener: Listener | None = None,
        findings: "Findings | None" = None,
    ) -> None:
        self.detector: Detector | None = None
        if config.model != NO_MODEL:
            self.detector = Detector(load_model(config.model), config, self._tell, seed)
            self.detector.listeners += [listener] if listener else []
        self._relay = BatchWorker(self._consume)
        consume = self._relay.hand_over if config.thread_count > 1 else self._consume
        self.meter = FlowMeter(
            consume, max_flows=config.max_flows, batch_size=config.batch_size, seed=seed
        )
        self.meter.timeline = findings.timeline if findings else None
        self.outputs = Outputs(config)
        self._findings = findings
        self._names = names
        self._stopped_at = END_OF_TIME
        self._subscribe(config)

    @property
    def model_title(self) -> str:
        return self.detector.model.title if self.detector else NO_MODEL

    def reconfigure(self, config: Config) -> None:
        """All of it, or on an error none of it. Open flows stay."""
        if (config.model == NO_MODEL) != (self.detector is None):
            raise NidsdError("a change between a model and none takes a restart")
        detector = self.detector
        change_detector = detector and detector.prepare_change(load_model(config.model), config)
        change_outputs = self.outputs.prepare_change(config)
        self.meter.flush()
        self._relay.wait()
        if change_detector:
            change_detector(self.meter.table.now)
        change_outputs()
        self._subscribe(config)

    def finish(self, stopped_at: int = END_OF_TIME) -> None:
        """End every flow and incident. The clock runs on, but no record is past `stopped_at`."""
        self._relay.wait()
        self._stopped_at = stopped_at
        self.meter.finish()
        self._relay.wait()
        if self.detector:
            self.detector.jury.incidents.end_all(self.meter.table.now)

    def _subscribe(self, config: Config) -> None:
        table = self.meter.table
        table.wants_rows = bool(config.flows or self._findings)
        table.wants_framing |= config.flow_format == "cicflowmeter"
        table.defers_rows = config.flow_verdicts
        if self.detector:
            self.detector.inputs.subscribe(table, rows_too=table.wants_rows)
        self.meter.decoder.opens_tunnels = (
            not config.iface if config.tunnels is None else config.tunnels
        )

    def _consume(self, batch: Batch) -> None:
        if self.detector:
            self.detector.judge(batch)
        self.outputs.write_rows(batch.rows, self.detector.verdicts() if self.detector else [])
        if self._findings:
            self._findings.add_rows(batch.rows)

    def _tell(self, notice: Notice) -> None:
        assert self.detector
        notice = notice._replace(time=min(notice.time, self._stopped_at))
        record = record_of(notice, self.detector.model, self._names[notice.flow.interface])
        clear_line()
        self.outputs.write_alert(record)
        if self._findings:
            self._findings.add_record(record, notice)
