"""What each page shows: a template, and the values that it is given."""

from collections.abc import Callable
from contextlib import suppress
from sqlite3 import Connection
from typing import NamedTuple

from nidsd.daemon.console import charts, packets, queries, search, stories
from nidsd.daemon.console.history import at_field
from nidsd.daemon.console.marks import rule_of_device
from nidsd.daemon.console.visits import NotFoundError, Page, Visit
from nidsd.daemon.outputs.publish.messages import MAX_PEERS
from nidsd.daemon.state import mutes, views
from nidsd.daemon.state.changes import id_at
from nidsd.daemon.state.schema import PACKETS_NAME
from nidsd.features.errors import UsageError
from nidsd.features.units import DAY, MINUTE

STORIES, FEW, HISTORY = 10, 5, 10
LEAST_ID = 4  # digits; fewer are more likely a word
WHOLE_DEVICE = "All that comes from this device"

Search = Callable[[Connection, search.Query], search.Found]


class Choice(NamedTuple):
    """A way to mute a finding."""

    title: str
    rule: str


def overview(visit: Visit) -> Page:
    state, scope = visit.state, visit.scope
    attackers, victims = stories.hosts(state, scope)
    hosts = attackers + victims
    found = search.page_of(hosts, len(hosts), visit.query._replace(size=STORIES))
    few = search.Query(scope, size=FEW)
    values = {
        "stories": found._replace(rows=stories.stories_of(state, scope, found.rows)),
        "attackers": len(attackers),
        "open_count": views.open_count(state, scope),
        "incidents": search.incidents(state, few),
        "muted_incidents": _count_muted(search.incidents, state, few),
        "leads": search.leads(state, few),
        "muted_leads": _count_muted(search.leads, state, few),
        "device_count": queries.device_count(state, scope),
        "newest": queries.newest_devices(state, scope, FEW),
        "hours": charts.hours(state, scope, queries.present(state, visit.now)),
    }
    return Page("overview.html", values)


def find(visit: Visit) -> Page:
    """The finding that has this id, or the device that goes by this; or else a search."""
    text = visit.field("q").rpartition("/findings/")[2].replace("%40", "@")
    with suppress(UsageError):
        if id := views.device_by_text(visit.state, text, visit.scope.sensor) if text else None:
            return device(visit._replace(fields=visit.fields | {"id": id}))
    with suppress(NotFoundError):
        if len(text) >= LEAST_ID:
            return finding(visit._replace(fields=visit.fields | {"id": text}))
    return incidents(visit)


def incidents(visit: Visit) -> Page:
    return _findings(visit, "incident", search.incidents)


def leads(visit: Visit) -> Page:
    return _findings(visit, "lead", search.leads)


def finding(visit: Visit) -> Page:
    state, id = visit.state, visit.field("id")
    try:
        found = views.findings(state, "id = :id", 1, id=id) or [views.finding_by_id(state, id)]
    except UsageError:
        raise NotFoundError(
            "There is no such incident or lead. Each is kept for 30 days."
        ) from None
    [one] = queries.relabelled(state, found)
    source, target = queries.ends(state, one.id)
    soon = one.last_seen + MINUTE
    near = [
        other
        for host in dict.fromkeys((source, target))
        for is_lead in (False, True)
        for span in ((one.first_seen - DAY, soon), (soon, soon + DAY))
        for other in queries.history(state, host, is_lead, FEW, *span)
    ]
    choices, follows = _ways_to_mute(one), one.record.nidsd.follows
    rules = {choice.rule for choice in choices}
    in_force = mutes.in_force(state, visit.now)
    values = {
        "one": one,
        "follows": follows and id_at(one.sensor, follows),
        "growth": charts.growth(one),
        "timeline": charts.timeline(one, near),
        "devices": views.devices_among(state, visit.scope, [source, target]),
        "source": source,
        "target": target,
        "at": at_field,
        "packets": packets.size_of(visit.folder, one.id),
        "has_kept_packets": (visit.folder / PACKETS_NAME).is_dir(),
        "sightings": queries.relabelled(state, queries.sightings(state, one)),
        "choices": choices,
        "muted": [mute for mute in in_force if mute.rule in rules or mute.id == one.mute],
    }
    return Page("finding.html", values)


def devices(visit: Visit) -> Page:
    return Page("devices.html", {"found": search.devices(visit.state, visit.query)})


def device(visit: Visit) -> Page:
    state, id = visit.state, visit.field("id")
    [story] = stories.stories_of(state, visit.scope, [id])
    if not story.device:
        raise NotFoundError("There is no such device. Each is kept for 30 days.")
    rule = str(rule_of_device(id))
    parts = set(rule.split())
    values = {
        "device": story.device,
        "story": story,
        "seen": stories.last_row(state),
        "habits": queries.habits(state, id),
        "peers": search.peers(state, id, visit.query),
        "peers_published": MAX_PEERS,
        "incidents": queries.history(state, id, False, HISTORY + 1),
        "leads": queries.history(state, id, True, HISTORY + 1),
        "most": HISTORY,
        "choices": [Choice(WHOLE_DEVICE, rule)],
        "muted": [
            mute for mute in mutes.in_force(state, visit.now) if parts <= set(mute.rule.split())
        ],
    }
    return Page("device.html", values)


def mute_list(visit: Visit) -> Page:
    """At a chosen site, its own and those of every site."""
    in_force, site = mutes.in_force(visit.state, visit.now)[::-1], visit.scope.sensor
    rules = mutes.rules_by_length(in_force)
    shown = [mute for mute in in_force if not site or rules[mute.id].sensor in (None, site)]
    names = {
        mute.id: views.device_of_rule(visit.state, rules[mute.id])
        for mute in shown
        if rules[mute.id].device
    }
    return Page("mutes.html", {"muted": shown, "names": names})


def sensors(visit: Visit) -> Page:
    every = views.Scope(visit.now)
    return Page("sensors.html", {"open": queries.open_by_sensor(visit.state, every)})


def _findings(visit: Visit, noun: str, look: Search) -> Page:
    found, query = look(visit.state, visit.query), visit.query
    muted = found.total if query.muted else _count_muted(look, visit.state, query)
    return Page("findings.html", {"noun": noun, "found": found, "muted": muted})


def _count_muted(look: Search, state: Connection, query: search.Query) -> int:
    if not mutes.in_force(state, query.scope.now):
        return 0
    return look(state, query._replace(muted=True, page=1, size=1)).total


def _ways_to_mute(one: views.StoredFinding) -> list[Choice]:
    """The narrowest first. A name from the network may be one that no rule can hold."""
    own, rules = one.record.nidsd, {}
    everywhere = ", at every site" * bool(one.sensor or own.sensors)
    with suppress(UsageError):
        title = f"Only what is like this {'lead' if one.is_lead else 'incident'}"
        record = one.record
        if own.sensors:  # its devices are only one site's examples
            title += everywhere
            record = record.model_copy(
                update={"nidsd": own.model_copy(update={"src_device": None})}
            )
        rules[title] = mutes.rule_for(record, one.sensor)
    if own.src_device and own.evidence.sources == 1 and not own.sensors:
        rules[WHOLE_DEVICE] = rule_of_device(id_at(one.sensor, own.src_device.id))
    if mutes.is_plain(own.domain):
        title, domain = "All that goes to this domain", {"domain": own.domain}
        if one.sensor:
            rules[f"{title}, at {one.sensor}"] = mutes.parse_rule(domain | {"sensor": one.sensor})
        rules[title + everywhere] = mutes.parse_rule(domain)
    return [Choice(title, str(rule)) for title, rule in rules.items()]
