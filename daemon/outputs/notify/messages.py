"""What a message says: a few lines that suffice on a phone."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from nidsd.daemon.findings.record import Record, timestamp
from nidsd.daemon.findings.sentences import headline
from nidsd.daemon.state.changes import id_at
from nidsd.daemon.wording import counted

IN_A_DIGEST = 5  # so that it stays far below ntfy's 4,096 bytes
MAX_LINE = 300
_MARKUP = re.compile(r"[^\w .,:;()'%-]")  # could mention a channel, or make a link or a tag


class Notice(NamedTuple):
    """One alert that is to be sent."""

    id: str  # empty for news of a sensor
    severity: int
    time: str
    headline: str
    summary: str
    alerts: int = 1  # that it stands for
    sensor: str = ""  # at a hub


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
    )


def message_of(notices: Sequence[Notice], sensor: str, can_mute: bool) -> tuple[str, str]:
    """A title and a body. Several notices are one digest, the gravest first."""
    ordered, total = sorted(notices, key=lambda one: one.severity), sum(n.alerts for n in notices)
    first = ordered[0]
    if total == 1:
        lines = [
            f"{first.headline}: {first.summary}",
            f"Severity {first.severity}, {first.time} UTC.",
        ]
        lines += [f"To mute it: nidsd mute {first.id}"] * (can_mute and bool(first.id))
        return f"{first.sensor or sensor}: {first.headline}", "\n".join(lines)
    shown = ordered[:IN_A_DIGEST]
    lines = [
        " ".join([one.time[11:16], *[f"{one.sensor}:"] * bool(one.sensor), one.headline])
        + f": {one.summary}"
        + f" (nidsd mute {one.id})" * (can_mute and bool(one.id))
        for one in shown
    ]
    rest = f"And {total - len(shown):,} more. " * (total > len(shown))
    lines.append(f"{rest}Times are UTC.{' See nidsd status.' * can_mute}")
    return f"{sensor}: {counted(total, 'alert')}, up to severity {first.severity}", "\n".join(lines)


def _plain(text: str) -> str:
    return _MARKUP.sub("?", text)
