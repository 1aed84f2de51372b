"""What the forms change. Each returns the path to go to, or raises UsageError."""

from urllib.parse import quote

from nidsd.daemon.console.pages import Visit
from nidsd.daemon.state import mutes, views
from nidsd.features.errors import UsageError


def label(visit: Visit) -> str:
    mutes.set_label(visit.state, visit.field("id"), visit.field("label"))
    return f"/devices/{quote(visit.field('id'))}"


def mute(visit: Visit) -> str:
    kind, what = visit.field("kind"), visit.field("what")
    given = {kind: what} if kind in ("device", "domain", "sensor") else what
    rule = views.new_rule(visit.state, given)
    lasts = mutes.parse_duration(visit.field("for") or "1d")
    return f"/mutes#mute-{mutes.add(visit.state, rule, visit.field('note'), lasts, visit.now).id}"


def unmute(visit: Visit) -> str:
    if not (number := visit.number("id")):
        raise UsageError(f"there is no mute {visit.field('id')}")
    mutes.remove(visit.state, number, visit.now)
    return "/mutes"
