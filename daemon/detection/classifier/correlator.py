"""Probabilities in, detections out: the count of votes and the incidents, kept in step."""

from collections.abc import Callable, Iterator

from nidsd.daemon.config.schema import Config
from nidsd.daemon.detection.classifier.incidents import Incidents
from nidsd.daemon.detection.classifier.suppression import Suppression
from nidsd.daemon.detection.classifier.vote_counter import VoteCounter
from nidsd.daemon.detection.events import Detection, Input, ModelName
from nidsd.features.flows.snapshots import Snapshots
from nidsd.features.flows.store import slots_for
from nidsd.models.info import ModelInfo
from nidsd.models.preprocessing import Floats


class Correlator:
    """The step from single flows' probabilities to incidents, under one model's families."""

    def __init__(
        self, info: ModelInfo, model: ModelName, config: Config, serials: Iterator[int], seed: int
    ) -> None:
        self.counter = VoteCounter(info, slots_for(config.max_flows), seed, config.flow_verdicts)
        self.incidents = Incidents(self.counter, serials)
        self.configure(info, model, config)

    def configure(self, info: ModelInfo, model: ModelName, config: Config) -> None:
        """Take other thresholds and settings for the same classes. Votes and incidents stay."""
        self.counter.configure(info, Suppression(config.suppress, info.families))
        self.incidents.configure(info, model, config)

    def process(
        self,
        snapshots: Snapshots,
        probabilities: Floats,
        now: int,
        explain: Callable[[int], tuple[Input, ...]],
    ) -> Iterator[Detection]:
        """`explain` gives the weightiest inputs of a row."""
        at, incidents = 0, self.incidents
        self.counter.begin_batch(snapshots)
        while at < snapshots.count:
            at, hit = self.counter.take(snapshots, probabilities, at, incidents.deadline)
            if hit:
                yield from incidents.open(hit, explain(hit.row))
            elif at < snapshots.count:
                yield from incidents.review_next()
        while incidents.deadline < now:
            yield from incidents.review_next()
