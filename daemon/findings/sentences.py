"""A record in words: for a terminal, a message and a page."""

from collections.abc import Callable

from nidsd.daemon.escaping import printable
from nidsd.daemon.findings.classes import attack_class
from nidsd.daemon.findings.record import Device, Record, microseconds_in
from nidsd.daemon.wording import counted, local_time

Clean = Callable[[str], str]


def headline(record: Record, clean: Clean = printable) -> str:
    """What, from whom and to whom. `clean` is for the names, which came from outside nidsd."""
    source, row = source_in_words(record, clean), attack_class(record.nidsd.attack)
    if not row.has_target:
        return f"{row.title} {source}"
    return f"{clean(row.title)} from {source} to {target_in_words(record, clean)}"


def source_in_words(record: Record, clean: Clean) -> str:
    if (sources := record.nidsd.evidence.sources) > 1:
        return counted(sources, "source")
    return _host(record.src_ip, record.nidsd.src_device, None, clean)


def target_in_words(record: Record, clean: Clean) -> str:
    own, targets = record.nidsd, record.nidsd.evidence.targets
    target = _host(record.dest_ip, own.dest_device, own.domain, clean)
    return f"{counted(targets, 'host')}, such as {target}" if targets > 1 else target


def terminal_line(record: Record) -> bytes:
    """Nothing for an update, which says little that its end will not."""
    own, time = record.nidsd, local_time(microseconds_in(record.timestamp))
    if own.withheld:
        kind = f"{own.withheld.incidents:,} more over the cap, the largest"
    elif record.event_type == "incident":
        kind = "handled" if own.handled else "muted" if own.end_reason == "muted" else "ended"
    elif record.event_type == "lead":
        kind = "lead"
    else:
        kind = f"ALERT, severity {record.alert.severity}"
    line = f"{time}  {kind}: {headline(record)}: {printable(own.evidence.summary)}\n"
    return b"" if own.state == "update" else line.encode()


def _host(address: str, device: Device | None, domain: str | None, clean: Clean) -> str:
    name = (device.label or device.name or domain or device.vendor) if device else domain
    return f"{clean(name)} ({address})" if name else address
