"""What a message says: a few lines that suffice on a phone."""

import re
from collections.abc import Iterator, Sequence
from ipaddress import ip_network
from typing import NamedTuple
from urllib.parse import quote

from nidsd.daemon.clock import wall_clock
from nidsd.daemon.config.schema import Config
from nidsd.daemon.findings.classes import NEW_DEVICE
from nidsd.daemon.findings.record import Record, microseconds_in, timestamp
from nidsd.daemon.findings.sentences import headline
from nidsd.daemon.state.changes import id_at
from nidsd.daemon.wording import counted, local_time

IN_A_BUNDLE = 5  # alerts that get a line
MORE_SOURCES = 20  # that are only listed
MAX_LINE = 300
LEAST_SEVERITY = 3  # which a new device and a digest have
DIGEST = "the digest"  # in place of a class
_MARKUP = re.compile(r"[^\w .,:;()'%-]")  # could mention a channel, or make a link or a tag


class Notice(NamedTuple):
    """One alert that is to be sent. An outbox's file holds its fields in this order."""

    id: str  # empty for news of a sensor, and for a digest
    severity: int
    time: str  # in UTC
    headline: str
    summary: str
    alerts: int = 1  # that it stands for
    sensor: str = ""  # at a hub
    source: str = ""  # who has a fair share of the messages
    address: str = ""  # one of the source's
    attack: str = ""  # the class
    tries: int = 0  # that reached the service, and failed
    strikes: int = 0  # those of them that were refused, or may have been delivered

    @property
    def moment(self) -> int:
        return microseconds_in(self.time[:19] + "+0000")


class Offers(NamedTuple):
    """What a message can offer its reader."""

    commands: bool = False  # those that need a state
    console: str | None = None  # its address

    def link_to(self, id: str) -> list[str]:
        return [f"{self.console}/findings/{quote(id)}"] if self.console and id else []


def is_sent(config: Config, attack: str, is_lead: bool, severity: int) -> bool:
    """Whether the start of such a finding gives a message."""
    if is_lead:
        return attack == NEW_DEVICE and config.notify_new_devices
    return severity <= config.notify_severity


def notice_of(record: Record, sensor: str = "", raised: int | None = None) -> Notice:
    """A hub gives the sensor, and the time of the start, of which this may not be the record."""
    own = record.nidsd
    forged = "" if own.verified or own.src_device else " The source may be forged."
    again = f" It has come again since {own.follows} was handled." if own.follows else ""
    return Notice(
        id_at(sensor, own.incident_id),
        LEAST_SEVERITY if record.event_type == "lead" else record.alert.severity,
        record.timestamp if raised is None else timestamp(raised),
        headline(record, plain)[:MAX_LINE],
        f"{plain(own.evidence.summary)[:MAX_LINE]}.{forged}{again}",
        own.withheld.incidents if own.withheld else 1,
        sensor,
        _source_of(record),
        record.src_ip,
        own.attack,
    )


def wordings(
    notices: Sequence[Notice], sensor: str, offers: Offers, given_up: int = 0
) -> Iterator[tuple[str, str]]:
    """Titles and bodies for one message, from the fullest to the shortest.

    Several notices are one bundle, which names the first of them. Details give way before names do,
    and the last wording holds nothing that came from the network.
    """
    first, total = notices[0], sum(one.alerts for one in notices)
    gravest = min(one.severity for one in notices)
    count = f"{counted(total, 'alert')}, up to severity {gravest}"
    see = " See nidsd status." * offers.commands
    missed = [f"{counted(given_up, 'earlier alert')} may not have reached you."] * bool(given_up)
    if first.attack == DIGEST:
        lines = first.summary.splitlines()
        for shown in range(len(lines), 0, -1):
            where = [offers.console or see.strip()] * offers.commands
            yield f"{sensor}: {first.headline}", "\n".join([*lines[:shown], *missed, *where])
        return
    if total == 1:
        sensor = first.sensor or sensor
        grade = "A lead" if first.attack == NEW_DEVICE else f"Severity {first.severity}"
        told = [f"{first.headline}: {first.summary}", f"{grade}, {local_time(first.moment)}."]
        steps = [
            *offers.link_to(first.id),
            f"When you have dealt with it: nidsd ack {first.id}",
            f"If it is harmless, to hear no more of it: nidsd mute {first.id}",
        ] * (offers.commands and bool(first.id))
        for shown in range(len(steps), -1, -1):
            yield f"{sensor}: {first.headline}", "\n".join([*told, *missed, *steps[:shown]])
        yield sensor, "\n".join([first.headline, told[1], *missed])
        yield sensor, first.headline
    else:
        shorter = [(places, False) for places in range(IN_A_BUNDLE, 0, -1)]
        zone = local_time(first.moment, "Times are %Z.")
        for places, is_full in (IN_A_BUNDLE, True), *shorter:
            lines = [_line(one, is_full, offers) for one in notices[:places]]
            rest = _rest(notices, places, MORE_SOURCES if places == IN_A_BUNDLE else 0)
            link = [offers.console] if offers.console and offers.commands else []
            yield f"{sensor}: {count}", "\n".join([*lines, *missed, f"{rest}{zone}{see}", *link])
    yield sensor, " ".join([f"{count}.{see}", *missed])


def plain(text: str) -> str:
    return _MARKUP.sub("?", text)


def _line(notice: Notice, is_full: bool, offers: Offers) -> str:
    """It has a date unless that is today's, so that a late alert does not read as a new one."""
    time = local_time(notice.moment, "%Y-%m-%d %H:%M")
    time = time.removeprefix(local_time(wall_clock(), "%Y-%m-%d "))
    line = " ".join([time, *[f"{notice.sensor}:"] * bool(notice.sensor), notice.headline])
    step = f" (nidsd ack {notice.id})" * (offers.commands and bool(notice.id))
    return f"{line}: {notice.summary}{step}" if is_full else line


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
