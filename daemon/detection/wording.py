"""Evidence in words that an operator can check against the packets."""

from nidsd.daemon.detection.events import IncidentEvent


def describe(event: IncidentEvent) -> str:
    evidence = event.evidence
    ports = counted(evidence.ports, "port")
    hosts = counted(evidence.targets, "host")
    if evidence.ports == 1:
        ports = f"port {evidence.top_ports[0][0]}"
    where = f"{ports} on {hosts}" if evidence.ports else hosts
    flows = counted(evidence.flows, "flow")
    if event.incident.family == "portscan":
        what = where
    elif event.incident.by_target:
        packets, sources = counted(evidence.packets, "packet"), counted(evidence.sources, "source")
        what = f"{flows} with {packets} from {sources} to {where}"
    else:
        what = f"{flows} to {where}"
    accepted = {evidence.flows: "all", 0: "none"}.get(evidence.accepted, f"{evidence.accepted:,}")
    return f"{what} in {duration((evidence.last - evidence.start) / 1e6)}, {accepted} accepted"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def duration(seconds: float) -> str:
    if seconds < 1:
        return "under 1 s"
    if seconds < 180:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 3 * 3600 else f"{seconds / 3600:.0f} h"
