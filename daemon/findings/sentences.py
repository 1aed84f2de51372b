"""A record in words: for a terminal, and for a message."""

from collections.abc import Callable

from nidsd.daemon.detection.wording import counted
from nidsd.daemon.escaping import printable
from nidsd.daemon.findings.classes import attack_class
from nidsd.daemon.findings.eve import Fields

Clean = Callable[[str], str]


def headline(record: Fields, clean: Clean = printable) -> str:
    """What, from whom and to whom. `clean` is for the names that came from the network."""
    own, evidence = record["nidsd"], record["nidsd"]["evidence"]
    source = _host(record["src_ip"], own.get("src_device", {}), None, clean)
    target = _host(record["dest_ip"], own.get("dest_device", {}), own.get("domain"), clean)
    if evidence["sources"] > 1:
        source = counted(evidence["sources"], "source")
    if evidence["targets"] > 1:
        target = f"{counted(evidence['targets'], 'host')}, such as {target}"
    return f"{clean(attack_class(own['class']).title)} from {source} to {target}"


def terminal_line(record: Fields) -> bytes:
    """Nothing for an update, which says little that its end will not."""
    own, time = record["nidsd"], record["timestamp"][:19].replace("T", " ")
    if "withheld" in own:
        kind = f"{own['withheld']['incidents']:,} more over the cap, the largest"
    elif record["event_type"] == "incident":
        kind = "muted" if own.get("end_reason") == "muted" else "ended"
    elif record["event_type"] == "lead":
        kind = "lead"
    else:
        kind = f"ALERT, severity {record['alert']['severity']}"
    line = f"{time} UTC  {kind}: {headline(record)}: {printable(own['evidence']['summary'])}\n"
    return b"" if own["state"] == "update" else line.encode()


def _host(address: str, device: Fields, domain: str | None, clean: Clean) -> str:
    name = device.get("label") or device.get("name") or domain or device.get("vendor")
    return f"{clean(name)} ({address})" if name else address
