"""Whether an incident has anything to say that another does not."""

from nidsd.daemon.detection.classifier.vote_counter import LEAD_RANK, ThresholdHit
from nidsd.daemon.detection.classifier.votes_in_words import Votes
from nidsd.daemon.findings.detection import Evidence
from nidsd.features.facts.patterns import Pattern
from nidsd.features.units import SECOND

NEVER_SETTLED = {Pattern.NO_PATTERN, Pattern.STREAM}
LEAST_REPETITIONS = 20  # flows; a page that loads makes fewer alike requests
SUSPICIOUS = 0.5  # a mean score; ordinary failures, such as an outage's, get less
FEW_PORTS = 3  # an attack on a service has no more, and a scan has
SAME_TIME = 2 * SECOND  # by which one attack's flows may be observed apart

Known = tuple[ThresholdHit, Votes]


def is_worth_a_look(lead: Votes) -> bool:
    """Half of the facts are not, unless the model is suspicious too."""
    if lead.pattern is Pattern.REPETITION:
        return lead.counts.flows >= LEAST_REPETITIONS
    return lead.pattern in NEVER_SETTLED or lead.strength >= 1 or lead.score >= SUSPICIOUS


def is_explained_by(one: Known, other: Known, *, is_reported: bool) -> bool:
    """Of two incidents that share a host. `is_reported` is of the other."""
    hit, part, other_hit, whole = one[0], one[1].counts, other[0], other[1].counts
    is_alert = other_hit.rank != LEAD_RANK
    if hit.rank == LEAD_RANK:
        is_stronger_lead = other_hit.has_facts and not hit.has_facts and is_worth_a_look(other[1])
        is_there = not hit.has_facts or part.example.server == whole.example.server
        return (is_alert or is_stronger_lead) and is_there
    ends = [(evidence.example.client, evidence.example.server) for evidence in (part, whole)]
    if one[1].tries:  # the connections of a slowloris all end alike
        is_flood = other[1].pattern in (Pattern.HELD, Pattern.REQUESTS) and not other_hit.suppressed
        is_same = ends[0] == ends[1] and part.example.server_port == whole.example.server_port
        return is_alert and is_reported and is_flood and is_same
    # With no facts, the model may put some of one attack's flows in another family.
    is_larger = (whole.flows, -other_hit.time) > (part.flows, -hit.time)
    prevails = is_alert and ((is_reported and not other_hit.suppressed) or is_larger)
    return ends[0] == ends[1] and prevails and _is_same_traffic(part, whole)


def _is_same_traffic(part: Evidence, whole: Evidence) -> bool:
    """At the same time, and to the same ports."""
    if part.last > whole.last + SAME_TIME:
        return False
    if min(part.ports, whole.ports) > FEW_PORTS:
        return True
    is_few = max(part.ports, whole.ports) <= FEW_PORTS
    return is_few and part.example.server_port == whole.example.server_port
