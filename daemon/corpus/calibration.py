"""Makes a model quiet on the channels of known-good traffic, and changes nothing for any other."""

import numpy as np

from nidsd.daemon.detection.classifier.inputs import Inputs
from nidsd.daemon.detection.infections.silence import CLASSES
from nidsd.daemon.findings.events import Event
from nidsd.daemon.pipeline.sink import Sink
from nidsd.features.addresses import is_narrow, network_of
from nidsd.features.errors import NidsdError
from nidsd.features.facts.patterns import REPETITION
from nidsd.features.flow_batch import FlowBatch
from nidsd.models.datasets.sample import Sample
from nidsd.models.drift import reference_of
from nidsd.models.info import MAX_QUIET, QuietChannel
from nidsd.models.model import Model

HEADROOM = 4  # a flood's channel is quiet up to this many times what was seen, or what alerts
OBVIOUS_STRENGTH = 10  # times what an alert needs; an nmap of one host is far more
OBVIOUS_FLOWS, OBVIOUS_SCORE = 50, 0.98  # the same, for a class that has no facts
FEW = 3  # ports, which each get a channel of their own
DRIFT_ROWS = 20_000
LEAST_DRIFT_ROWS = 500
ADVICE = "Leave it out with --filter or --suppress"


class Calibration(Sink):
    """The sink that notes each alert and lead of the good traffic, and a sample of its rows."""

    def __init__(self, model: Model) -> None:
        self._model = model
        info = model.info
        self._inputs = None if info.judges_peers else Inputs(info.features, info.name)
        self._has_traffic = False
        self._sample = Sample(DRIFT_ROWS)
        self._seen: dict[tuple[object, ...], tuple[QuietChannel, Event]] = {}
        self._refusal: str | None = None
        self._obvious: Event | None = None

    def write_event(self, event: Event) -> None:
        if event.state != "end" or event.withheld:
            return
        self._obvious = self._obvious or (event if _is_obvious(event) else None)
        channels = _channels_of(event)
        if not channels and not event.finding.is_lead:
            self._refusal = f"its sources are too scattered to be a channel: {_words(event)}"
        for channel in channels:
            key = channel.family, channel.source, channel.target, channel.port
            known = self._seen.get(key)
            if not known and len(self._seen) + len(self._model.info.quiet) >= MAX_QUIET:
                self._refusal = f"there are more than {MAX_QUIET:,} channels to quiet"
            elif not known or (known[0].up_to or 0) < (channel.up_to or 0):
                self._seen[key] = channel, event

    def write_flows(self, batch: FlowBatch) -> None:
        if not self._inputs:
            self._has_traffic |= batch.sightings.count > 0
        elif len(rows := self._inputs.rows_of(batch)):
            self._sample.add(rows.astype(np.float32))

    def finish(self, name: str, force: bool) -> tuple[Model, list[str]]:
        """The calibrated model, and what changed, in words."""
        if not (self._sample.seen or self._seen or self._has_traffic):
            raise NidsdError("there were no flows to calibrate on")
        if self._obvious and not force:
            raise NidsdError(
                f"this looks like a real attack: {_words(self._obvious)}. {ADVICE}, or give"
                " --force to quiet it"
            )
        if self._refusal:
            raise NidsdError(f"{self._refusal}. {ADVICE}")
        info = self._model.info
        model = self._model.with_info(
            name=name,
            training=info.training.model_copy(update={"parent": self._model.title}),
            quiet=[*info.quiet, *(channel for channel, _ in self._seen.values())],
        )
        events = {event.finding.serial: event for _, event in self._seen.values()}
        changes = [f"now quiet: {_words(event)}" for event in events.values()]
        changes = changes or ["it was already quiet on this traffic"]
        if self._sample.seen >= LEAST_DRIFT_ROWS:
            reference = reference_of(model.preparation.apply(self._sample.rows()))
            model = Model(model.info, model.tensors | reference)
            changes.append("drift: now measured against this traffic")
        return model, changes


def _channels_of(event: Event) -> list[QuietChannel]:
    """As narrow as the incident. There are none if its sources share no narrow network."""
    evidence, family = event.evidence, event.finding.family
    if not is_narrow(evidence.source_network):
        return []
    targets = [evidence.target_network if is_narrow(evidence.target_network) else None]
    if family in CLASSES:  # a device's other servers must stay in view
        targets = [network_of(server) for server, _ in evidence.top_targets]
    ports = [port for port, _ in evidence.top_ports] if 0 < evidence.ports <= FEW else [None]
    # A poller that speeds up would turn into a flood.
    families = [family, "flood"] if family == REPETITION else [family]
    limit = HEADROOM * max(evidence.details.strength, 1)
    return [
        QuietChannel(
            family=name,
            source=evidence.source_network,
            target=target,
            port=port,
            up_to=limit if name == "flood" else None,
        )
        for name in families
        for target in targets
        for port in ports
    ]


def _is_obvious(event: Event) -> bool:
    """It alerted, and went far beyond what an alert needs."""
    details = event.evidence.details
    is_large = event.evidence.flows >= OBVIOUS_FLOWS and (details.score or 0) >= OBVIOUS_SCORE
    is_far_beyond = details.strength >= OBVIOUS_STRENGTH if details.facts else is_large
    return is_far_beyond and not event.finding.is_lead


def _words(event: Event) -> str:
    finding, summary = event.finding, event.evidence.details.summary
    return f"{finding.attack} from {finding.flow.client} to {finding.flow.server}, {summary}"
