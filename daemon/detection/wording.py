"""Evidence in words that an operator can check against the packets."""

from nidsd.daemon.detection.events import Evidence, IncidentEvent
from nidsd.features.facts.patterns import Pattern

PORTS_SHOWN = 10


# What was seen, by the facts. The fields are those of `describe`.
_SCAN = "{where} in {time}: {outcomes}"
_SENTENCES = {
    Pattern.PORTS: _SCAN,
    Pattern.HOSTS: _SCAN,
    Pattern.SUBNET: _SCAN,
    Pattern.ARP: "ARP requests for {addresses} in {time}, with {accepted:,} seen answered",
    Pattern.LOGINS: "about {tries} in {connections} to {where} in {time}, with no work after them",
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


def describe(event: IncidentEvent) -> str:
    evidence = event.evidence
    if evidence.account:
        return evidence.account.summary
    ports, hosts = counted(evidence.ports, "port"), counted(evidence.targets, "host")
    if evidence.ports == 1:
        ports = f"port {evidence.top_ports[0][0]}"
    where = f"{ports} on {hosts}" if evidence.ports else hosts
    return _SENTENCES[evidence.pattern].format(
        where=where,
        route=f"from {counted(evidence.sources, 'source')} to {where}",
        time=duration((evidence.last - evidence.start) / 1e6),
        outcomes=_outcomes(event),
        volume=f"{counted(evidence.packets, 'packet')}{_size(evidence.payload_bytes)}",
        addresses=f"{evidence.targets:,} addresses",
        tries=f"{evidence.tries:,} login {'try' if evidence.tries == 1 else 'tries'}",
        connections=counted(evidence.flows, "connection"),
        some_flows=counted(evidence.flows, "flow"),
        flows=evidence.flows,
        accepted=evidence.accepted,
    )


def doubt(evidence: Evidence) -> str:
    """Why a lead is no alert."""
    if evidence.account:
        return evidence.account.doubt
    if evidence.pattern is Pattern.NO_PATTERN:
        return "the model finds it an attack, but the counts do not bear that out"
    if evidence.pattern is Pattern.REPETITION:
        return "a poller, a bot and a guesser of web logins all look like this"
    if evidence.pattern is Pattern.STREAM and evidence.strength < 1:
        return "video and other ordinary streams look like this"
    if evidence.strength < 1:
        return f"it is {min(evidence.strength, 0.99):.0%} of what an alert needs"
    if evidence.pattern is Pattern.ARP:
        return "a router asks like this for other hosts' packets"
    return "the counts are an attack's, but the model does not find it one"


def _outcomes(event: IncidentEvent) -> str:
    evidence = event.evidence
    silent = evidence.flows - evidence.accepted - evidence.refused
    counts = {"refused": evidence.refused, "unanswered": silent, "answered": evidence.accepted}
    words = ", ".join(f"{count:,} {word}" for word, count in counts.items() if count > 0)
    if ports := open_ports(event):
        shown = ", ".join(map(str, ports[:PORTS_SHOWN]))
        return f"{words}; open: {shown}{' and more' * (len(ports) > PORTS_SHOWN)}"
    return words


def open_ports(event: IncidentEvent) -> tuple[int, ...]:
    return event.evidence.open_ports if event.incident.family == "portscan" else ()


def _size(payload: int) -> str:
    return f" ({size(payload)})" if payload >= 100_000 else ""


def size(count: float) -> str:
    """Of bytes."""
    for unit, each in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if count >= each:
            return f"{count / each:,.1f} {unit}"
    return f"{count:,.0f} bytes"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def duration(seconds: float) -> str:
    if seconds < 1:
        return "under 1 s"
    if seconds < 180:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 3 * 3600 else f"{seconds / 3600:.0f} h"
