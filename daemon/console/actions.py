"""What the forms change. Each returns the path to go to, or raises UsageError."""

from nidsd.daemon.console import stories
from nidsd.daemon.console.visits import Visit
from nidsd.daemon.state import handling, mutes, views
from nidsd.features.errors import UsageError


def acknowledge(visit: Visit) -> str:
    one = views.finding_by_id(visit.state, visit.field("id"))
    handling.acknowledge(visit.state, [one.id], visit.field("note"), visit.now)
    return visit.link("findings", one.id)


def acknowledge_story(visit: Visit) -> str:
    """Not those that have come since the page was made, which its reader has not seen."""
    ids = stories.incidents_of(visit.state, visit.scope, visit.field("id"), visit.number("seen"))
    handling.acknowledge(visit.state, ids, visit.field("note"), visit.now)
    return visit.link()


def label(visit: Visit) -> str:
    mutes.set_label(visit.state, visit.field("id"), visit.field("label"))
    return visit.link("devices", visit.field("id"))


def mute(visit: Visit) -> str:
    kind, what, site = visit.field("kind"), visit.field("what"), visit.field("site")
    given: object = what
    if kind in ("device", "domain", "sensor"):
        given = {"sensor": site or None} | {kind: what}
    elif site and what and not mutes.parse_rule(what).sensor:
        given = f"{what} {mutes.parse_rule({'sensor': site})}"
    rule = views.new_rule(visit.state, given)
    lasts = mutes.parse_duration(visit.field("length") or visit.field("for") or "1d")
    made = mutes.add(visit.state, rule, visit.field("note"), lasts, visit.now)
    chosen = visit.scope.sensor and (rule.sensor or visit.scope.sensor)  # or it would not be listed
    return f"{visit.link('mutes', sensor=chosen)}#mute-{made.id}"


def unmute(visit: Visit) -> str:
    """One that has ended meanwhile, or that a first click has undone, is no mistake."""
    number, query = visit.number("id"), "SELECT seq FROM sqlite_sequence WHERE name = 'mutes'"
    if not 0 < number <= (visit.state.execute(query).fetchone() or [0])[0]:
        raise UsageError(f"there is no mute {visit.field('id')}")
    if any(mute.id == number for mute in mutes.in_force(visit.state, visit.now)):
        mutes.remove(visit.state, number, visit.now)
    return visit.link("mutes")
