"""What each page shows: a template, and the values that it is given."""

import re
from collections.abc import Mapping
from contextlib import suppress
from sqlite3 import Connection
from typing import NamedTuple

from nidsd.daemon.console import charts, queries, search
from nidsd.daemon.state import mutes, views
from nidsd.daemon.state.changes import sensor_in
from nidsd.features.errors import NidsdError, UsageError
from nidsd.features.units import DAY, MINUTE

MAX_OPEN, FEW, HISTORY = 20, 5, 10
WHOLE_DEVICE = "All that comes from this device"


class NotFoundError(NidsdError):
    """The state holds no such finding or device."""


class Visit(NamedTuple):
    """A request. `fields` are those of its path, and of its query or form."""

    state: Connection
    now: int
    fields: dict[str, str]

    def field(self, name: str) -> str:
        return self.fields.get(name, "").strip()

    def number(self, name: str) -> int:
        """0 if it is none."""
        return int(self.field(name)) if re.fullmatch(r"\d{1,9}", self.field(name)) else 0

    @property
    def scope(self) -> views.Scope:
        return views.Scope(self.now, self.field("sensor"))

    @property
    def query(self) -> search.Query:
        return search.Query(self.scope, self.field("q"), self.number("page") or 1)


class Page(NamedTuple):
    """A template's name, and its values."""

    template: str
    values: Mapping[str, object]


class Choice(NamedTuple):
    """A way to mute a finding."""

    title: str
    rule: str


def overview(visit: Visit) -> Page:
    state, scope = visit.state, visit.scope
    leads = search.leads(state, search.Query(scope, size=FEW))
    values = {
        "open": queries.relabelled(state, views.open_incidents(state, scope, MAX_OPEN)),
        "open_count": views.open_count(state, scope),
        "ended": queries.relabelled(state, views.ended_incidents(state, scope, FEW)),
        "leads": leads,
        "counts": views.counts(state, scope),
        "newest": queries.newest_devices(state, scope, FEW),
        "hours": charts.hours(state, scope, queries.present(state, visit.now)),
    }
    return Page("overview.html", values)


def incidents(visit: Visit) -> Page:
    found = search.incidents(visit.state, visit.query)
    return Page("findings.html", {"noun": "incident", "found": found})


def leads(visit: Visit) -> Page:
    found = search.leads(visit.state, visit.query)
    return Page("findings.html", {"noun": "lead", "found": found})


def finding(visit: Visit) -> Page:
    state = visit.state
    if not (found := views.findings(state, "id = :id", 1, id=visit.field("id"))):
        raise NotFoundError("There is no such incident or lead. Each is kept for 30 days.")
    [one] = queries.relabelled(state, found)
    source, target, hidden_by = queries.ends_and_mute(state, one.id)
    soon = one.last_seen + MINUTE
    near = [
        other
        for host in dict.fromkeys((source, target))
        for is_lead in (False, True)
        for span in ((one.first_seen - DAY, soon), (soon, soon + DAY))
        for other in queries.history(state, host, is_lead, FEW, *span)
    ]
    choices = _ways_to_mute(one)
    rules = {choice.rule for choice in choices}
    in_force = mutes.in_force(state, visit.now)
    values = {
        "one": one,
        "timeline": charts.timeline(one, near),
        "devices": queries.known_devices(state, [source, target]),
        "sightings": queries.sightings(state, one),
        "choices": choices,
        "muted": [mute for mute in in_force if mute.rule in rules or mute.id == hidden_by],
    }
    return Page("finding.html", values)


def devices(visit: Visit) -> Page:
    return Page("devices.html", {"found": search.devices(visit.state, visit.query)})


def device(visit: Visit) -> Page:
    state, id = visit.state, visit.field("id")
    if not (found := queries.known_devices(state, [id])):
        raise NotFoundError("There is no such device. Each is kept for 30 days.")
    rule = str(mutes.parse_rule({"device": id.partition("@")[0], "sensor": sensor_in(id)}))
    parts = set(rule.split())
    values = {
        "device": found[0],
        "habits": queries.habits(state, id),
        "peers": search.peers(state, id, visit.query),
        "incidents": queries.history(state, id, False, HISTORY),
        "leads": queries.history(state, id, True, HISTORY),
        "choices": [Choice(WHOLE_DEVICE, rule)],
        "muted": [
            mute for mute in mutes.in_force(state, visit.now) if parts <= set(mute.rule.split())
        ],
    }
    return Page("device.html", values)


def mute_list(visit: Visit) -> Page:
    in_force = mutes.in_force(visit.state, visit.now)[::-1]
    names = {
        number: views.device_of_rule(visit.state, rule)
        for number, rule in mutes.rules_by_length(in_force).items()
        if rule.device
    }
    return Page("mutes.html", {"muted": in_force, "names": names})


def sensors(visit: Visit) -> Page:
    return Page("sensors.html", {"open": queries.open_by_sensor(visit.state, visit.scope)})


def _ways_to_mute(one: views.StoredFinding) -> list[Choice]:
    """The narrowest first. A name from the network may be one that no rule can hold."""
    own, rules = one.record.nidsd, {}
    with suppress(UsageError):
        noun = "lead" if one.is_lead else "incident"
        rules[f"Only what is like this {noun}"] = mutes.rule_for(one.record, one.sensor)
    if own.src_device and own.evidence.sources == 1:
        rules[WHOLE_DEVICE] = mutes.parse_rule({"device": own.src_device.id, "sensor": one.sensor})
    if mutes.is_plain(own.domain):
        rules["All that goes to this domain"] = mutes.parse_rule({"domain": own.domain})
    return [Choice(title, str(rule)) for title, rule in rules.items()]
