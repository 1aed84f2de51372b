"""The owner's mutes and labels. `now` is the machine's time, in microseconds."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from ipaddress import ip_network
from sqlite3 import Connection
from typing import NamedTuple

from pydantic import ValidationError

from nidsd.daemon.clock import boot_id, uptime
from nidsd.daemon.config.rules import MAX_RULES, Rule, device_id, is_alike
from nidsd.daemon.config.schema import MAX_LABEL
from nidsd.daemon.escaping import printable
from nidsd.daemon.findings.classes import attack_class
from nidsd.daemon.findings.record import Record, parse_line
from nidsd.daemon.findings.subject import network_in, subject_of
from nidsd.daemon.state.database import is_hub
from nidsd.daemon.state.handling import checked_note, to_end
from nidsd.daemon.state.mute_times import LEFT, times_now
from nidsd.features.errors import UsageError
from nidsd.features.units import DAY, HOUR, MINUTE, SECOND
from nidsd.models.problems import first_problem

FEW_PORTS = 3
FOR_GOOD = "ever"
UNITS = {"s": SECOND, "m": MINUTE, "h": HOUR, "d": DAY, "w": 7 * DAY}
IN_FORCE = f"SELECT id FROM mutes WHERE until IS NULL OR {LEFT} > 0"
# The findings whose server has a name, but no registered domain.
ODD_NAMES = """SELECT rowid FROM findings INDEXED BY odd_names
    WHERE domain IS NULL AND instr(record, '"server_name"')"""


class Mute(NamedTuple):
    """A rule that is in force."""

    id: int
    rule: str
    note: str
    made: int
    until: int | None


class Edits(NamedTuple):
    """What the owner sets while nidsd runs: mutes, labels by devices' ids, and incidents to end."""

    mutes: tuple[Rule, ...] = ()
    labels: tuple[tuple[str, str], ...] = ()
    handled: tuple[str, ...] = ()


def parse_rule(rule: object) -> Rule:
    try:
        return Rule.model_validate(rule)
    except ValidationError as error:
        problem = first_problem(error)
        is_unknown = problem["type"] == "extra_forbidden"
        cause = "a rule has no such part" if is_unknown else problem["msg"]
        raise UsageError(": ".join([*map(str, problem["loc"][:1]), cause])) from None


def parse_duration(text: str) -> int | None:
    """None is for good."""
    if text in (FOR_GOOD, "good", "forever"):
        return None
    if not (match := re.fullmatch(r"([1-9]\d{0,4}) ?([smhdw])", text.strip().lower())):
        raise UsageError(f"{text!r} is no time; give one like 30m, 8h, 2d or 1w, or {FOR_GOOD}")
    return int(match[1]) * UNITS[match[2]]


def rule_for(record: Record, sensor: str | None) -> Rule:
    """As narrow as the finding. By device and domain where it has them, since addresses change."""
    own, evidence = record.nidsd, record.nidsd.evidence
    parts: dict[str, object] = {"class": own.attack, "sensor": sensor}
    if not own.sensors:
        parts["proto"] = record.proto
    if evidence.sources == 1:
        mac = own.src_device and own.src_device.mac
        parts |= {"device": mac} if mac else {"src": record.src_ip}
    if evidence.targets == 1:
        is_by_name = attack_class(own.attack).is_muted_by_domain and evidence.facts != "ping"
        is_by_name &= is_plain(own.domain)
        parts |= {"domain": own.domain} if is_by_name else {"dest": record.dest_ip}
    elif evidence.sources > 1:  # a crowd's flood of a prefix
        parts["dest"] = ip_network((record.dest_ip, 48 if ":" in record.dest_ip else 16), False)
    if 0 < evidence.ports <= FEW_PORTS:
        parts["port"] = [top.port for top in evidence.top_ports]
    return parse_rule(parts)


def is_plain(domain: str | None) -> bool:
    """Whether a rule would read it as it stands. A hostile one, such as `*.com`, would widen it."""
    return bool(re.fullmatch(r"(?=.{1,253}$)[a-z0-9_-]+(\.[a-z0-9_-]+)+", domain or ""))


def in_force(state: Connection, now: int) -> list[Mute]:
    query = f"SELECT id, rule, note, made, until, {LEFT} FROM mutes WHERE id IN ({IN_FORCE})"
    return [
        Mute(id, rule, note, *times_now(made, until, left, now))
        for id, rule, note, made, until, left in state.execute(f"{query} ORDER BY id", {"now": now})
    ]


def edits_in(state: Connection, now: int) -> Edits:
    rules = tuple(parse_rule(mute.rule) for mute in in_force(state, now))
    return Edits(rules, tuple(state.execute("SELECT device, label FROM labels")), to_end(state))


def add(state: Connection, rule: Rule, note: str, lasts: int | None, now: int) -> Mute:
    """Of two mutes with one rule, the longer stays. It takes the other's note if it has none."""
    note, until, others = checked_note(note), lasts and now + lasts, in_force(state, now)
    old = next((mute for mute in others if mute.rule == str(rule)), None)
    if not old and len(others) >= MAX_RULES:
        raise UsageError(f"there are {MAX_RULES:,} mutes already; undo some, or join them")
    if old and until and (old.until is None or old.until > until):
        mute = old._replace(note=old.note or note)
        state.execute("UPDATE mutes SET note = ? WHERE id = ?", [mute.note, mute.id])
    else:
        fields = str(rule), note or (old.note if old else ""), now, until
        state.execute("DELETE FROM mutes WHERE rule = ?", [str(rule)])
        made = state.execute(
            "INSERT INTO mutes VALUES (?, ?, ?, ?, ?, ?, ?) RETURNING id",
            [old and old.id, *fields, boot_id(), lasts and uptime() + lasts],
        )
        mute = Mute(made.fetchone()[0], *fields)
    _hide(state, [mute], now, *_likely(state, rule))
    return mute


def remove(state: Connection, number: int, now: int) -> Mute:
    mutes = {mute.id: mute for mute in in_force(state, now)}
    if number not in mutes:
        raise UsageError(f"there is no mute {number}; nidsd mute lists them")
    state.execute("DELETE FROM mutes WHERE id = ?", [number])
    removed = mutes.pop(number)
    _hide(state, list(mutes.values()), now, "mute = :mute", {"mute": number})
    return removed


def set_label(state: Connection, device: str, label: str) -> None:
    """An empty one takes it away. A hub stores that too, or the sensor's would come back."""
    label = printable(label.strip())
    if len(label) > MAX_LABEL:
        raise UsageError(f"a label may have {MAX_LABEL} letters")
    if not (old := state.execute("SELECT label FROM devices WHERE id = ?", [device]).fetchone()):
        raise UsageError(f"there is no device {device}")
    state.execute("UPDATE devices SET label = nullif(?, '') WHERE id = ?", [label, device])
    if not label and not is_hub(state):
        state.execute("DELETE FROM labels WHERE device = ?", [device])
    elif label or old[0]:
        state.execute("REPLACE INTO labels VALUES (?, ?)", [device, label])


def rules_by_length(mutes: Sequence[Mute]) -> dict[int, Rule]:
    """By their mutes' ids, the one that lasts longest first."""
    ordered = sorted(mutes, key=lambda mute: -(mute.until or 1 << 62))
    return {mute.id: parse_rule(mute.rule) for mute in ordered}


def covering(rules: dict[int, Rule], record: Record) -> int | None:
    """The first that covers all that the record spans."""
    if not rules:
        return None
    subject = subject_of(record)
    return next((id for id, rule in rules.items() if rule.covers(subject)), None)


def _likely(state: Connection, rule: Rule) -> tuple[str, dict[str, object]]:
    """SQL and its values, which rule out by the index alone most of what a rule does not cover."""
    parts, values = [":sensor IN ('', sensor)"], dict[str, object](sensor=rule.sensor or "")
    if rule.attack:
        known = state.execute("SELECT DISTINCT class FROM findings")
        values["classes"] = json.dumps([name for (name,) in known if is_alike(rule.attack, name)])
        parts.append("class IN (SELECT value FROM json_each(:classes))")
    with suppress(ValueError):  # there is no device, or it is a label
        values["device"] = device_id(rule.device or "")
        parts.append("(src_ip = :device OR substr(src_device, 1, length(:device)) = :device)")
    if rule.domain:  # it may be above a finding's registered domain, or below
        values["domain"] = rule.domain
        parts.append(
            f"(instr(domain, :domain) OR instr(:domain, domain) OR rowid IN ({ODD_NAMES}))"
        )
    return " AND ".join(parts), values


def _hide(
    state: Connection, mutes: list[Mute], now: int, which: str, values: dict[str, object]
) -> None:
    """Mark the findings that they cover, among those that meet the condition.

    Each keeps the mute that lasts longest.
    """
    lasting = {mute.id: mute.until or 1 << 62 for mute in in_force(state, now)}
    rules, marks = rules_by_length(mutes), []
    rows = state.execute(
        "SELECT rowid, mute, sensor, src_ip, dest_ip FROM findings INDEXED BY findings_by_time"
        f" WHERE {which}",
        values,
    )
    for row, old, *example in rows:
        # Reading every record would take a large hub many seconds.
        if not (likely := {id: rule for id, rule in rules.items() if _fits(rule, *example)}):
            continue
        (line,) = state.execute("SELECT record FROM findings WHERE rowid = ?", [row]).fetchone()
        likely = {id: rule for id, rule in likely.items() if (rule.domain or "") in line}
        if likely and (new := covering(likely, parse_line(line))):
            marks.append((max(new, old, key=lambda id: lasting.get(id, 0)), row))
    state.executemany("UPDATE findings SET mute = ? WHERE rowid = ?", marks)


def _fits(rule: Rule, sensor: str, source: str, target: str) -> bool:
    return (
        rule.sensor in (None, sensor)
        and (not rule.src or network_in(source).network_address in rule.src)
        and (not rule.dest or network_in(target).network_address in rule.dest)
    )
