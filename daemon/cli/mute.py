"""`nidsd mute`."""

import argparse
import shlex
from sqlite3 import Connection

from nidsd.daemon.cli.state_flags import add_state, state_folder
from nidsd.daemon.clock import wall_clock
from nidsd.daemon.config.rules import Rule
from nidsd.daemon.escaping import printable
from nidsd.daemon.findings.record import timestamp
from nidsd.daemon.state import mutes, views
from nidsd.daemon.state.access import opened
from nidsd.features.errors import UsageError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    text = "An incident's or a lead's id, or a rule as for --suppress. With nothing, it lists."
    add("what", nargs="*", metavar="ID|RULE", help=text)
    add("--device", metavar="DEVICE", help="All that comes from this MAC, address, label or name.")
    add("--domain", metavar="DOMAIN", help="All that goes to this domain, or to a name under it.")
    add("--sensor", dest="site", metavar="NAME", help="At a hub: only what this sensor sees.")
    text = f"How long, as in 30m, 8h or 2w; or {mutes.FOR_GOOD}. Default: 1d."
    add("--for", dest="lasts", default="1d", metavar="TIME", help=text)
    add("--note", default="", metavar="TEXT", help="Why, for whoever reads the list.")
    add_state(parser)


def run(flags: argparse.Namespace) -> None:
    now, lasts = wall_clock(), mutes.parse_duration(flags.lasts)
    is_listing = not (flags.what or flags.device or flags.domain or flags.site)
    with opened(state_folder(flags), to_write=not is_listing) as state:
        if is_listing:
            print("\n".join(map(describe, mutes.in_force(state, now))) or "Nothing is muted.")
            return
        mute = mutes.add(state, _rule_of(flags, state), flags.note, lasts, now)
    print(f"Muted {describe(mute)}\nTo undo it: nidsd unmute {mute.id}")


def describe(mute: mutes.Mute) -> str:
    until = (
        f"until {timestamp(mute.until)[:16].replace('T', ' ')} UTC" if mute.until else "for good"
    )
    return printable(f"{mute.id}: {mute.rule}, {until}{f' ({mute.note})' * bool(mute.note)}")


def _rule_of(flags: argparse.Namespace, state: Connection) -> Rule:
    words = " ".join(flags.what)
    if words and "=" not in words:
        if flags.device or flags.domain:
            raise UsageError("give an id, or --device and --domain, not both")
        found = views.findings_from(state, words, flags.site or "")
        if len(found) != 1:
            if found:
                raise UsageError(f"{words!r} is the start of several ids, such as {found[0].id}")
            advice = "for a device or a domain, give --device or --domain"
            raise UsageError(f"{words!r} is no id that nidsd status shows; {advice}")
        return mutes.rule_for(found[0].record, found[0].sensor)
    named = {"device": flags.device, "domain": flags.domain, "sensor": flags.site}
    words += "".join(f" {key}={shlex.quote(value)}" for key, value in named.items() if value)
    return views.with_device_id(state, mutes.parse_rule(words))
