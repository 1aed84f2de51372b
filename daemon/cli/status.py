"""`nidsd status`."""

import argparse
import json
from collections.abc import Iterator, Sequence
from typing import Any

from nidsd.daemon.cli.state_flags import add_state, state_folder
from nidsd.daemon.detection.wording import counted, duration
from nidsd.daemon.escaping import printable
from nidsd.daemon.outputs.alerts.eve import line_of, timestamp
from nidsd.daemon.outputs.alerts.sentences import headline
from nidsd.daemon.outputs.state import mutes, views
from nidsd.daemon.outputs.state.access import is_in_use, opened, wall_clock

OPEN_SHOWN = 20
SHOWN = {"ended": 10, "leads": 5}
IN_JSON = {"ended": 100, "leads": 100}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_state(parser)
    parser.add_argument("--json", action="store_true", help="For a program, and with more.")


def run(flags: argparse.Namespace) -> None:
    folder, now, most = state_folder(flags), wall_clock(), IN_JSON if flags.json else SHOWN
    is_running = is_in_use(folder)
    with opened(folder) as state:
        sensors = views.sensors(state, now, is_running)
        current = views.open_incidents(state)
        ended = views.ended_incidents(state, most["ended"])
        leads, muted = views.leads(state, most["leads"], now), mutes.in_force(state, now)
        counts = views.counts(state)
    if flags.json:
        status = {
            "sensors": [_with_stamps(one._asdict(), "started", "last_seen") for one in sensors],
            "incidents": list(map(_fields_of, current + ended)),
            "leads": list(map(_fields_of, leads)),
            "mutes": [_with_stamps(one._asdict(), "made", "until") for one in muted],
        }
        print(json.dumps(status, indent=2))
        return
    title = "Open now" if is_running or not sensors else "Open when it stopped"
    lines = [line for sensor in sensors for line in _health(sensor, now)]
    lines = lines or ["nidsd is not running live: this state is of replayed captures alone."]
    lines += _section(title, current[:OPEN_SHOWN], len(current), now)
    lines += _section("Ended lately", ended, counts.incidents - len(current), now)
    lines += _section("Top leads", leads, len(leads), now)
    lines += ["", f"{counted(counts.devices, 'device')} known; {counted(len(muted), 'mute')}."]
    print(*map(printable, lines), sep="\n")


def _health(sensor: views.Sensor, now: int) -> Iterator[str]:
    if sensor.is_running:
        lasted, packets = duration((now - sensor.started) / 1e6), counted(sensor.packets, "packet")
        health = "NOT well" if sensor.problems else "well"
        yield f"{sensor.name} is {health}: up {lasted}, {packets}."
    else:
        yield f"{sensor.name} is DOWN: last heard {_ago(sensor.last_seen, now)}."
    yield from (f"  {problem}" for problem in sensor.problems)


def _section(title: str, findings: Sequence[views.Finding], total: int, now: int) -> list[str]:
    lines = ["", f"{title}:" if findings else f"{title}: none."]
    for one in findings:
        own = one.record.nidsd
        grade = f"rank {own.rank:.2f}" if one.is_lead else f"severity {one.record.alert.severity}"
        reason = f", ended by a {'mute' if own.end_reason == 'muted' else 'crash'}" * bool(
            own.end_reason
        )
        lines.append(f"  {one.id}  {grade}  {headline(one.record)}")
        lines.append(f"{'':16}{own.evidence.summary}; last seen {_ago(one.last_seen, now)}{reason}")
    return lines + [f"  and {total - len(findings):,} more"] * (total > len(findings))


def _ago(time: int, now: int) -> str:
    seconds = (now - time) / 1e6
    return (
        f"{duration(seconds)} ago" if -60 < seconds < 3 * 86_400 else f"on {timestamp(time)[:10]}"
    )


def _fields_of(finding: views.Finding) -> dict[str, Any]:
    own = {"id": finding.id, "class": finding.record.nidsd.attack, "open": bool(finding.is_open)}
    return own | json.loads(line_of(finding.record))


def _with_stamps(fields: dict[str, Any], *times: str) -> dict[str, Any]:
    return fields | {key: timestamp(fields[key]) for key in times if fields[key]}
