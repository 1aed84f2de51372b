"""What a message says: a few lines that suffice on a phone."""

import re
from collections.abc import Iterator, Sequence
from ipaddress import ip_network
from typing import NamedTuple

from nidsd.daemon.clock import wall_clock
from nidsd.daemon.findings.record import Record, timestamp
from nidsd.daemon.findings.sentences import headline
from nidsd.daemon.state.changes import id_at
from nidsd.daemon.wording import counted

IN_A_DIGEST = 5  # alerts that get a line
MORE_SOURCES = 20  # that are only listed
MAX_LINE = 300
_MARKUP = re.compile(r"[^\w .,:;()'%-]")  # could mention a channel, or make a link or a tag


class Notice(NamedTuple):
    """One alert that is to be sent. An outbox's file holds its fields in this order."""

    id: str  # empty for news of a sensor
    severity: int
    time: str
    headline: str
    summary: str
    alerts: int = 1  # that it stands for
    sensor: str = ""  # at a hub
    source: str = ""  # who has a fair share of the messages
    address: str = ""  # one of the source's
    attack: str = ""  # the class
    tries: int = 0  # that reached the service, and failed
    strikes: int = 0  # those of them that were refused, or may have been delivered


def notice_of(record: Record, sensor: str = "", raised: int | None = None) -> Notice:
    """A hub gives the sensor, and the time of the start, of which this may not be the record."""
    own = record.nidsd
    forged = "" if own.verified or own.src_device else " The source may be forged."
    return Notice(
        id_at(sensor, own.incident_id),
        record.alert.severity,
        (record.timestamp if raised is None else timestamp(raised))[:19].replace("T", " "),
        headline(record, _plain)[:MAX_LINE],
        f"{_plain(own.evidence.summary)[:MAX_LINE]}.{forged}",
        own.withheld.incidents if own.withheld else 1,
        sensor,
        _source_of(record),
        record.src_ip,
        own.attack,
    )


def wordings(
    notices: Sequence[Notice], sensor: str, can_mute: bool, given_up: int = 0
) -> Iterator[tuple[str, str]]:
    """Titles and bodies for one message, from the fullest to the shortest.

    Several notices are one digest, which names the first of them. Details give way before names do,
    and the last wording holds nothing that came from the network.
    """
    first, total = notices[0], sum(one.alerts for one in notices)
    gravest = min(one.severity for one in notices)
    count = f"{counted(total, 'alert')}, up to severity {gravest}"
    see = " See nidsd status." * can_mute
    missed = [f"{counted(given_up, 'earlier alert')} may not have reached you."] * bool(given_up)
    if total == 1:
        sensor = first.sensor or sensor
        when = f"Severity {first.severity}, {first.time} UTC."
        mute = [f"To mute it: nidsd mute {first.id}"] * (can_mute and bool(first.id))
        title = f"{sensor}: {first.headline}"
        yield title, "\n".join([f"{first.headline}: {first.summary}", when, *missed, *mute])
        yield sensor, "\n".join([first.headline, when, *missed])
        yield sensor, first.headline
    else:
        shorter = [(places, False) for places in range(IN_A_DIGEST, 0, -1)]
        for places, is_full in (IN_A_DIGEST, True), *shorter:
            lines = [_line(one, is_full, can_mute) for one in notices[:places]]
            rest = _rest(notices, places, MORE_SOURCES if places == IN_A_DIGEST else 0)
            yield f"{sensor}: {count}", "\n".join([*lines, *missed, f"{rest}Times are UTC.{see}"])
    yield sensor, " ".join([f"{count}.{see}", *missed])


def _line(notice: Notice, is_full: bool, can_mute: bool) -> str:
    """It has a date unless that is today's, so that a late alert does not read as a new one."""
    time = notice.time[:16].removeprefix(f"{timestamp(wall_clock())[:10]} ")
    line = " ".join([time, *[f"{notice.sensor}:"] * bool(notice.sensor), notice.headline])
    mute = f" (nidsd mute {notice.id})" * (can_mute and bool(notice.id))
    return f"{line}: {notice.summary}{mute}" if is_full else line


def _rest(notices: Sequence[Notice], places: int, most_sources: int) -> str:
    """Counts the alerts that have no line, and lists their sources that have none either."""
    if not (count := sum(one.alerts for one in notices) - len(notices[:places])):
        return ""
    named = {(one.sensor, one.source) for one in notices[:places]}
    others = {
        (one.sensor, one.source): one.address + f" at {one.sensor}" * bool(one.sensor)
        for one in notices[places:]
        if one.address and (one.sensor, one.source) not in named
    }
    listed = ", ".join(list(others.values())[:most_sources])
    return f"And {count:,} more{listed and f', also from {listed}'}. "


def _source_of(record: Record) -> str:
    """One sender, however many addresses it uses."""
    own = record.nidsd
    if own.evidence.sources > 1:
        return f"many to {record.dest_ip}"
    if own.src_device:
        return own.src_device.id
    if ":" in record.src_ip and own.direction in ("inbound", "external"):
        return str(ip_network((record.src_ip, 64), strict=False))
    return record.src_ip


def _plain(text: str) -> str:
    return _MARKUP.sub("?", text)
