"""Probabilities in, detections out: the count of votes and the incidents, kept in step."""

from collections.abc import Callable, Iterator

from nidsd.daemon.config.schema import Config
from nidsd.daemon.detection.classifier.incidents import Explain, Incidents
from nidsd.daemon.detection.classifier.suppression import quieted_by, suppressed_by
from nidsd.daemon.detection.classifier.vote_counter import VoteCounter, Witnesses
from nidsd.daemon.detection.events import Detection, ModelName
from nidsd.features.facts.patterns import REPETITION
from nidsd.features.flows.snapshots import Snapshots
from nidsd.features.flows.store import slots_for
from nidsd.models.info import Family, ModelInfo
from nidsd.models.preprocessing import Floats

# No model has it, and no number of votes makes it an alert.
REPETITIONS = Family(name=REPETITION, classes=[REPETITION], quiet_s=3600, severity=3)


def families_of(info: ModelInfo) -> list[Family]:
    is_taken = any(REPETITION in (family.name, *family.classes) for family in info.families)
    return info.families if is_taken else [*info.families, REPETITIONS]


class Correlator:
    """The step from single flows' probabilities and facts to incidents, under one model's rules."""

    def __init__(
        self,
        info: ModelInfo,
        config: Config,
        serials: Iterator[int],
        seed: int,
        witnesses: Witnesses,
    ) -> None:
        """Call `configure` before the first batch."""
        families, slots = len(families_of(info)), slots_for(config.max_flows)
        self.counter = VoteCounter(info.classes, families, slots, seed, config.flow_verdicts)
        self.incidents = Incidents(self.counter, serials)
        self._witnesses = witnesses

    def configure(self, info: ModelInfo, model: ModelName, config: Config) -> None:
        """Take thresholds and settings, for the same classes. Votes and incidents stay."""
        families = families_of(info)
        exempt = suppressed_by(config.own_rules, families), quieted_by(info.quiet, families)
        self.counter.configure(families, *exempt, self._witnesses)
        self.incidents.configure(info.classes, families, model, config)

    def process(
        self,
        snapshots: Snapshots,
        probabilities: Floats,
        now: int,
        explain: Callable[[int], Explain],
    ) -> Iterator[Detection]:
        """`explain` takes a row, and gives a function that finds its weightiest inputs."""
        at, incidents = 0, self.incidents
        self.counter.begin_batch(snapshots)
        while at < snapshots.count:
            at, hit = self.counter.take(snapshots, probabilities, at, incidents.deadline)
            if hit:
                yield from incidents.take(hit, explain(hit.row))
            elif at < snapshots.count:
                yield from incidents.review_next()
        while incidents.deadline < now:
            yield from incidents.review_next()
