"""What the votes of an incident add up to, in words that can be checked against the packets."""

from collections.abc import Callable
from typing import NamedTuple

from nidsd.daemon.findings.detection import Details, Evidence
from nidsd.daemon.findings.record import Input
from nidsd.daemon.wording import counted, duration, size
from nidsd.features.facts.patterns import Pattern
from nidsd.features.units import SECOND

PORTS_SHOWN = 10
LEAST_BYTES_SHOWN = 100_000

Explain = Callable[[], list[Input]]  # the inputs that weighed most with the model

# What was seen, by the facts. The fields are those of `_summary`.
_SCAN = "{where} in {time}: {outcomes}"
_SENTENCES = {
    Pattern.PORTS: _SCAN,
    Pattern.HOSTS: _SCAN,
    Pattern.SUBNET: _SCAN,
    Pattern.ARP: "ARP requests for {addresses} in {time}, with {accepted:,} seen answered",
    Pattern.LOGINS: "about {tries} in {connections} to {where} in {time}",
    Pattern.WEB_PROBES: "about {requests} that were refused or answered alike, "
    "in {connections} to {where} in {time}",
    Pattern.WORK: "after guessing passwords at {where}, it probably got in: "
    "{connections} went on past the login, and the server sent {received}",
    Pattern.REPETITION: "{flows:,} alike, answered requests to {where} in {time}",
    Pattern.HALF_OPEN: "{flows:,} handshakes begun and never completed, {route} in {time}",
    Pattern.UNANSWERED: "{flows:,} refused or unanswered flows with {volume}, {route} in {time}",
    Pattern.REFLECTED: "{volume} of answers that nobody asked for, {route} in {time}",
    Pattern.HELD: "{connections} opened and held idle, {route} in {time}",
    Pattern.REQUESTS: "{connections} of requests with {volume}, {route} in {time}",
    Pattern.PACKETS: "{volume} that carry no conversation, {route} in {time}",
    Pattern.STREAM: "a one-way stream of {volume}, {route} in {time}",
    Pattern.NO_PATTERN: "{some_flows} with {volume}, {route} in {time}: {outcomes}",
}


class Votes(NamedTuple):
    """The sum of an incident's votes."""

    counts: Evidence
    score: float  # the mean
    pattern: Pattern
    strength: float  # of the facts, at their greatest
    tries: int
    received: int  # bytes from the server, in the flow that has had most
    open_ports: list[int]


def evidence_in(votes: Votes, family: str, explain: Explain) -> Evidence:
    ports = votes.open_ports if family == "portscan" else None
    details = Details(
        facts=votes.pattern.name.lower() if votes.pattern else None,
        summary=_summary(votes, ports or []),
        doubt=_doubt(votes),
        rank=(votes.score + min(votes.strength, 1) * bool(votes.pattern)) / 2,
        score=None if votes.pattern is Pattern.WORK else votes.score,
        strength=votes.strength,
        fields=lambda: {"tries": votes.tries or None, "open_ports": ports, "inputs": explain()},
    )
    return votes.counts._replace(details=details)


def _summary(votes: Votes, open_ports: list[int]) -> str:
    counts = votes.counts
    ports, hosts = counted(counts.ports, "port"), counted(counts.targets, "host")
    if counts.ports == 1:
        ports = f"port {counts.top_ports[0][0]}"
    where = f"{ports} on {hosts}" if counts.ports else hosts
    payload = f" ({size(counts.payload_bytes)})" * (counts.payload_bytes >= LEAST_BYTES_SHOWN)
    return _SENTENCES[votes.pattern].format(
        where=where,
        route=f"from {counted(counts.sources, 'source')} to {where}",
        time=duration((counts.last - counts.start) / SECOND),
        outcomes=_outcomes(counts, open_ports),
        volume=f"{counted(counts.packets, 'packet')}{payload}",
        addresses=f"{counts.targets:,} addresses",
        tries=f"{votes.tries:,} login {'try' if votes.tries == 1 else 'tries'}",
        requests=counted(votes.tries, "request"),
        received=size(votes.received),
        connections=counted(counts.flows, "connection"),
        some_flows=counted(counts.flows, "flow"),
        flows=counts.flows,
        accepted=counts.accepted,
    )


def _outcomes(counts: Evidence, open_ports: list[int]) -> str:
    silent = counts.flows - counts.accepted - counts.refused
    outcomes = {"refused": counts.refused, "unanswered": silent, "answered": counts.accepted}
    words = ", ".join(f"{count:,} {word}" for word, count in outcomes.items() if count > 0)
    shown = ", ".join(map(str, open_ports[:PORTS_SHOWN]))
    return words + f"; open: {shown}" * bool(shown) + " and more" * (len(open_ports) > PORTS_SHOWN)


def _doubt(votes: Votes) -> str:
    """Why a lead is no alert."""
    if votes.pattern is Pattern.NO_PATTERN:
        return "the model finds it an attack, but the counts do not bear that out"
    if votes.pattern is Pattern.REPETITION:
        return "a poller and a bot both look like this"
    if votes.pattern is Pattern.STREAM and votes.strength < 1:
        return "video and other ordinary streams look like this"
    if votes.strength < 1:
        return f"it is {min(votes.strength, 0.99):.0%} of what an alert needs"
    if votes.pattern is Pattern.ARP:
        return "a router asks like this for other hosts' packets"
    return "the counts are an attack's, but the model does not find it one"
