"""`nidsd status`."""

import argparse
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from nidsd.daemon.cli.state_flags import add_state, state_folder
from nidsd.daemon.clock import wall_clock
from nidsd.daemon.escaping import printable
from nidsd.daemon.findings.record import fields_in, timestamp
from nidsd.daemon.findings.sentences import headline
from nidsd.daemon.state import mutes, views
from nidsd.daemon.state.access import ask_for_news, is_in_use, opened
from nidsd.daemon.state.sensors import Sensor, fleet
from nidsd.daemon.wording import counted, duration, local_time
from nidsd.features.errors import UsageError

OPEN_SHOWN, SENSORS_SHOWN = 20, 10
WORDS = {"not well": "NOT well", "down": "DOWN", "silent": "SILENT", "replay": "a replay"}
ENDINGS = {None: "", "muted": ", ended by a mute", "crash": ", ended by a crash"}
SHOWN = {"ended": 10, "leads": 5}
IN_JSON = {"ended": 100, "leads": 100}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_state(parser)
    text = "At a hub: only this sensor, and what it has seen."
    parser.add_argument("--sensor", dest="site", default="", metavar="NAME", help=text)
    parser.add_argument("--json", action="store_true", help="For a program, and with more.")


def run(flags: argparse.Namespace) -> None:
    folder, now, most = state_folder(flags), wall_clock(), IN_JSON if flags.json else SHOWN
    is_running, scope = is_in_use(folder), views.Scope(now, flags.site)
    ask_for_news(folder)
    with opened(folder) as state:
        sensors, hub = fleet(state, now, is_running)
        current = views.open_incidents(state, scope, -1 if flags.json else OPEN_SHOWN)
        ended = views.ended_incidents(state, scope, most["ended"])
        leads, muted = views.leads(state, scope, most["leads"]), mutes.in_force(state, now)
        counts, open_count = views.counts(state, scope), views.open_count(state, scope)
    sensors = [sensor for sensor in sensors if flags.site in ("", sensor.name)]
    if flags.site and not (sensors or counts.incidents or counts.leads):
        raise UsageError(f"--sensor: this state has nothing of {flags.site!r}")
    if flags.json:
        status = {
            "sensors": list(map(_health_fields, sensors)),
            **({"hub": _health_fields(hub)} if hub else {}),
            "incidents": list(map(_fields_of, current + ended)),
            "leads": list(map(_fields_of, leads)),
            "mutes": [_with_stamps(one._asdict(), "made", "until") for one in muted],
        }
        print(json.dumps(status, indent=2))
        return
    title = "Open now" if is_running or not (sensors or hub) else "Open when it stopped"
    lines = list(_fleet(sensors, hub, now))
    lines = lines or ["nidsd is not running live: this state is of replayed captures alone."]
    lines += _section(title, current, open_count, now)
    lines += _section("Ended lately", ended, counts.incidents - open_count, now)
    lines += _section("Top leads", leads, len(leads), now)
    lines += ["", f"{counted(counts.devices, 'device')} known; {counted(len(muted), 'mute')}."]
    print(*map(printable, lines), sep="\n")


def _fleet(sensors: Sequence[Sensor], hub: Sensor | None, now: int) -> Iterator[str]:
    if hub:
        yield f"The hub is {_health(hub, now)}."
        yield from (f"  {problem}" for problem in hub.problems)
    for sensor in sensors[:SENSORS_SHOWN]:
        packets = f", {counted(sensor.packets, 'packet')}" * sensor.is_running
        backlog = f", {sensor.backlog:,} to publish" * bool(sensor.backlog)
        yield f"{sensor.name} is {_health(sensor, now)}{packets}{backlog}."
        yield from (f"  {problem}" for problem in sensor.problems)
    if rest := Counter(sensor.health for sensor in sensors[SENSORS_SHOWN:]):
        yield f"Other sensors: {', '.join(f'{n:,} {health}' for health, n in rest.items())}."


def _health(sensor: Sensor, now: int) -> str:
    word = WORDS.get(sensor.health, sensor.health)
    if sensor.is_running:
        return f"{word}: up {duration((now - sensor.started) / 1e6)}"
    return f"{word}: last heard {_ago(sensor.last_seen, now)}"


def _health_fields(sensor: Sensor) -> dict[str, Any]:
    fields = sensor._asdict() | {"is_running": sensor.is_running}
    return _with_stamps(fields, "started", "last_seen")


def _section(
    title: str, findings: Sequence[views.StoredFinding], total: int, now: int
) -> list[str]:
    lines = ["", f"{title}:" if findings else f"{title}: none."]
    for one in findings:
        own = one.record.nidsd
        grade = f"rank {own.rank:.2f}" if one.is_lead else f"severity {one.record.alert.severity}"
        reason = ENDINGS[own.end_reason]
        if one.handled:
            reason = ", handled" + f" ({one.note})" * bool(one.note)
        lines.append(f"  {one.id}  {grade}  {headline(one.record)}")
        lines.append(f"{'':16}{own.evidence.summary}; last seen {_ago(one.last_seen, now)}{reason}")
    return lines + [f"  and {total - len(findings):,} more"] * (total > len(findings))


def _ago(time: int, now: int) -> str:
    seconds = (now - time) / 1e6
    is_lately = -60 < seconds < 3 * 86_400
    return f"{duration(seconds)} ago" if is_lately else local_time(time, "on %Y-%m-%d")


def _fields_of(finding: views.StoredFinding) -> dict[str, Any]:
    is_open = bool(finding.is_open and not finding.handled)
    own = {"id": finding.id, "class": finding.record.nidsd.attack, "open": is_open}
    if finding.handled:
        own |= {"handled": timestamp(finding.handled), "note": finding.note}
    return own | fields_in(finding.record)


def _with_stamps(fields: dict[str, Any], *times: str) -> dict[str, Any]:
    return fields | {key: timestamp(fields[key]) for key in times if fields[key]}
