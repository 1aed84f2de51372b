"""The library's functions. They run on the caller's thread, and touch no signal and no file."""

import logging
import os
from collections.abc import Generator, Iterable, Mapping, Sequence
from contextlib import closing
from typing import TYPE_CHECKING

from nidsd._collectors import (
    BATCH_ROWS,
    Collector,
    DeviceBatches,
    FlowBatches,
    Item,
    QuestionBatches,
    Starts,
)
from nidsd.daemon.config.loading import config_of
from nidsd.daemon.config.schema import (
    DEFAULT_MODEL,
    DEFAULT_PEER_MODEL,
    NO_MODEL,
    Config,
    LayoutName,
)
from nidsd.daemon.detection.detector import Detector
from nidsd.daemon.detection.detectors import detectors_for
from nidsd.daemon.findings.record import Record as Alert
from nidsd.daemon.pipeline.pipeline import Pipeline
from nidsd.daemon.runtime.playback import Playback
from nidsd.features.errors import InputError, UsageError
from nidsd.features.meter import DEFAULT_MAX_FLOWS

if TYPE_CHECKING:
    import pyarrow

log = logging.getLogger(__name__)

PathName = str | os.PathLike[str]
Captures = PathName | Iterable[PathName]

ARGUMENTS = {  # by the setting that each gives
    "pcap": "captures",
    "flow_format": "layout",
    "flow_verdicts": "verdicts",
    "flow_names": "names",
    "flow_labels": "labels",
}


def read_flows(
    captures: Captures = (),
    layout: LayoutName = "lycos",
    *,
    verdicts: bool = False,
    names: bool = False,
    labels: PathName | None = None,
    filter: str | None = None,
    model: PathName = DEFAULT_MODEL,
    approximate_inputs: bool = False,
    tunnels: bool = True,
    max_flows: int = DEFAULT_MAX_FLOWS,
) -> "pyarrow.Table":
    """All flows of the captures, with the columns and values that `--flows` writes.

    `captures` are files or folders, read as one stream in time order. `verdicts` adds the class
    and score that `model` gives, and the Community ID. `names` adds the server's name. `labels`
    is a labels.csv; each capture is then read on its own, and by default all that it lists.
    `filter` is as in tcpdump, and `approximate_inputs` is the setting of that name.
    """
    import pyarrow

    config = _flow_config(
        captures,
        layout,
        verdicts,
        names,
        labels,
        filter,
        model,
        approximate_inputs,
        tunnels,
        max_flows,
    )
    sink = FlowBatches(config)
    return pyarrow.Table.from_batches(list(_start(config, sink)), sink.encoder.schema)


def iter_flows(
    captures: Captures = (),
    layout: LayoutName = "lycos",
    *,
    verdicts: bool = False,
    names: bool = False,
    labels: PathName | None = None,
    filter: str | None = None,
    model: PathName = DEFAULT_MODEL,
    approximate_inputs: bool = False,
    tunnels: bool = True,
    max_flows: int = DEFAULT_MAX_FLOWS,
) -> "Generator[pyarrow.RecordBatch, None, None]":
    """The rows of `read_flows` a batch at a time, in memory that does not grow with the input."""
    config = _flow_config(
        captures,
        layout,
        verdicts,
        names,
        labels,
        filter,
        model,
        approximate_inputs,
        tunnels,
        max_flows,
    )
    return _start(config, FlowBatches(config))


def alerts(
    captures: Captures,
    *,
    filter: str | None = None,
    model: PathName = DEFAULT_MODEL,
    peer_model: PathName = DEFAULT_PEER_MODEL,
    approximate_inputs: bool = False,
    home_networks: Iterable[str] | None = None,
    device_labels: Mapping[str, str] | None = None,
    suppress: Iterable[str] = (),
    threat_list: PathName | Iterable[PathName] = (),
    names: bool = True,
    tunnels: bool = True,
    max_flows: int = DEFAULT_MAX_FLOWS,
) -> Generator[Alert, None, None]:
    """The alert that starts each incident, as the alert log has it. Their rate has no cap."""
    return _start(_network_config(**locals()), Starts(of_leads=False))


def leads(
    captures: Captures,
    *,
    filter: str | None = None,
    model: PathName = DEFAULT_MODEL,
    peer_model: PathName = DEFAULT_PEER_MODEL,
    approximate_inputs: bool = False,
    home_networks: Iterable[str] | None = None,
    device_labels: Mapping[str, str] | None = None,
    suppress: Iterable[str] = (),
    threat_list: PathName | Iterable[PathName] = (),
    names: bool = True,
    tunnels: bool = True,
    max_flows: int = DEFAULT_MAX_FLOWS,
) -> Generator[Alert, None, None]:
    """The first record of each lead, as `--leads` writes it. Their rate has no cap."""
    return _start(_network_config(**locals()), Starts(of_leads=True))


def read_devices(
    captures: Captures,
    *,
    filter: str | None = None,
    home_networks: Iterable[str] | None = None,
    device_labels: Mapping[str, str] | None = None,
    names: bool = True,
    tunnels: bool = True,
    max_flows: int = DEFAULT_MAX_FLOWS,
) -> "pyarrow.Table":
    """The devices at home, the busiest first: their names, their addresses and their servers."""
    batches = _start(_network_config(**locals()), DeviceBatches())
    import pyarrow

    return pyarrow.Table.from_batches(list(batches))


def read_questions(
    captures: Captures,
    *,
    filter: str | None = None,
    home_networks: Iterable[str] | None = None,
    tunnels: bool = True,
    max_flows: int = DEFAULT_MAX_FLOWS,
) -> "pyarrow.Table":
    """Every DNS question of the captures and what came of it, in the order they were asked."""
    batches = iter_questions(**locals())
    import pyarrow

    from nidsd._tables import QUESTIONS

    return pyarrow.Table.from_batches(list(batches), QUESTIONS)


def iter_questions(
    captures: Captures,
    *,
    filter: str | None = None,
    home_networks: Iterable[str] | None = None,
    tunnels: bool = True,
    max_flows: int = DEFAULT_MAX_FLOWS,
) -> "Generator[pyarrow.RecordBatch, None, None]":
    """The rows of `read_questions` a batch at a time, in memory that does not grow."""
    return _start(_network_config(**locals()), QuestionBatches())


def _network_config(
    captures: Captures,
    *,
    max_flows: int,
    home_networks: Iterable[str] | None,
    device_labels: Mapping[str, str] | None = None,
    suppress: Iterable[str] = (),
    threat_list: PathName | Iterable[PathName] = (),
    **settings: object,
) -> Config:
    """From the arguments of a function that follows the network's devices."""
    labels = {} if device_labels is None else device_labels
    if not (isinstance(labels, Mapping) and all(isinstance(one, str) for one in labels.values())):
        raise UsageError("device_labels: expected a dictionary, such as {'192.168.1.5': 'NAS'}")
    settings = {"model": NO_MODEL, "peer_model": NO_MODEL} | settings
    settings |= {} if home_networks is None else {"home_networks": _listed(home_networks)}
    return _config(
        captures,
        max_flows=max_flows or 0,  # so that None is refused too
        device_labels=[f"{device}={label}" for device, label in labels.items()],
        suppress=_listed(suppress),
        threat_list=_listed(threat_list),
        max_alerts_per_minute=10**6,
        **settings,
    )


def _flow_config(
    captures: Captures,
    layout: str,
    verdicts: bool,
    names: bool,
    labels: PathName | None,
    expression: str | None,
    model: PathName,
    approximate_inputs: bool,
    tunnels: bool,
    max_flows: int,
) -> Config:
    return _config(
        captures,
        flows=os.devnull,
        flow_format=layout,
        flow_verdicts=verdicts,
        flow_names=names,
        flow_labels=labels,
        filter=expression,
        model=model,
        peer_model=NO_MODEL,
        approximate_inputs=approximate_inputs,
        tunnels=tunnels,
        max_flows=max_flows or 0,  # so that None is refused too
        batch_size=BATCH_ROWS,
    )


def _config(captures: Captures, **settings: object) -> Config:
    settings |= {"pcap": _listed(captures), "threads": 1}
    config = config_of({key: (value, ARGUMENTS.get(key, key)) for key, value in settings.items()})
    if not config.pcap and not config.flow_labels:
        raise UsageError("captures: there are none")
    return config


def _listed(items: object) -> list[object]:
    is_one = isinstance(items, str | bytes | os.PathLike) or hasattr(items, "read")
    return list(items) if isinstance(items, Iterable) and not is_one else [items]


def _start(config: Config, sink: Collector[Item]) -> Generator[Item, None, None]:
    """Not a generator itself, so that a wrong argument is refused by the call that gives it."""
    is_a_meter = config.flows and not config.flow_verdicts
    return _run(config, [] if is_a_meter else detectors_for(config), Playback(config), sink)


def _run(
    config: Config, detectors: Sequence[Detector], playback: Playback, sink: Collector[Item]
) -> Generator[Item, None, None]:
    """A fault in a file is raised after everything before it has been given."""
    faults = []
    with Pipeline(config, detectors, [sink], playback.source.names.name_of) as pipeline:
        try:
            with closing(playback.steps(pipeline, sink.label_by)) as steps:
                for _ in steps:
                    yield from sink.take()
        except InputError as error:
            faults.append(str(error))  # its traceback would keep the tables alive
        pipeline.finish()
        if evicted := pipeline.stats().flows.evicted:
            log.warning("%d flows ended early in a full table; raise max_flows", evicted)
    yield from sink.take()
    if faults:
        raise InputError(faults[0])
