"""Feeds a pipeline from files: as one stream, or one labelled capture after another."""

from collections.abc import Callable, Generator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from nidsd.daemon.capture.files.source import FileSource
from nidsd.daemon.capture.files.stop import Stop
from nidsd.daemon.config.schema import Config
from nidsd.daemon.pipeline.pipeline import Pipeline

if TYPE_CHECKING:
    from nidsd.models.datasets.label_rules import LabelRule


class Playback:
    """A configuration's captures and their labels. Making it checks them all."""

    def __init__(self, config: Config, stop: Stop | None = None) -> None:
        captures = []
        if config.flow_labels:
            from nidsd.models.datasets.capture_labels import CaptureIndex, read_labels

            captures = read_labels(Path(config.flow_labels))
            index = CaptureIndex(captures)
        paths = config.pcap or [str(capture.path) for capture in captures]
        self.source = FileSource(paths, config.filter, stop)
        entries = self.source.entries
        self.files = [*(entry.path for entry in entries), *self.source.faults]
        labelled = [([one], index.rules_for(one.path)) for one in entries if captures]
        self._streams = labelled or [(entries, [])]

    def steps(
        self, pipeline: Pipeline, label_by: Callable[[Sequence["LabelRule"]], None]
    ) -> Generator[None, None, None]:
        """Yields after each batch of frames. The caller finishes the pipeline.

        If a file was bad, an InputError comes last, once all else has been read.
        """
        for number, (entries, rules) in enumerate(self._streams):
            if number:
                pipeline.start_afresh()
            label_by(rules)
            yield from self.source.play(pipeline.meter, entries, on_wait=pipeline.meter.flush)
        self.source.raise_faults()
