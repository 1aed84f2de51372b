"""Whether an incident that lacks a witness has anything to say that another does not."""

from nidsd.daemon.detection.classifier.vote_counter import LEAD_RANK, ThresholdHit
from nidsd.daemon.detection.events import Evidence
from nidsd.features.facts.patterns import Pattern
from nidsd.features.units import SECOND

FEW_PORTS = 3
NEVER_SETTLED = {Pattern.NO_PATTERN, Pattern.STREAM}
LEAST_REPETITIONS = 20

Known = tuple[ThresholdHit, Evidence]


def is_worth_a_look(lead: Evidence) -> bool:
    """Half of the facts are not, unless the model is suspicious too."""
    if lead.pattern is Pattern.REPETITION:
        return lead.flows >= LEAST_REPETITIONS
    return lead.pattern in NEVER_SETTLED or lead.strength >= 1 or lead.score >= 0.5


def is_explained_by(one: Known, other: Known, *, is_told: bool) -> bool:
    """Of two incidents that share a host. `is_told` is whether the other has been reported."""
    (hit, part), (other_hit, whole) = one, other
    if hit.rank == LEAD_RANK:
        is_stronger = other_hit.rank != LEAD_RANK or (other_hit.has_facts and not hit.has_facts)
        is_said = is_stronger and (other_hit.rank != LEAD_RANK or is_worth_a_look(whole))
        return is_said and (not hit.has_facts or part.example.server == whole.example.server)
    # With no facts, the model may put some of one attack's flows in another family.
    ends = [(evidence.example.client, evidence.example.server) for evidence in (part, whole)]
    is_larger = (whole.flows, -other_hit.time) > (part.flows, -hit.time)
    prevails = other_hit.rank != LEAD_RANK and ((is_told and not other_hit.suppressed) or is_larger)
    return ends[0] == ends[1] and prevails and _is_same_traffic(part, whole)


def _is_same_traffic(part: Evidence, whole: Evidence) -> bool:
    """At the same time, and to the same ports."""
    if part.last > whole.last + 2 * SECOND:
        return False
    if min(part.ports, whole.ports) > FEW_PORTS:
        return True
    is_few = max(part.ports, whole.ports) <= FEW_PORTS
    return is_few and part.example.server_port == whole.example.server_port
