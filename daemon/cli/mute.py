"""`nidsd mute`."""

import argparse
import re
import shlex
from functools import partial
from sqlite3 import Connection

from nidsd.daemon.cli.state_flags import add_state, state_folder
from nidsd.daemon.clock import wall_clock
from nidsd.daemon.config.rules import Rule
from nidsd.daemon.escaping import printable
from nidsd.daemon.state import mutes, views
from nidsd.daemon.state.access import opened
from nidsd.daemon.wording import TO_THE_MINUTE, local_time
from nidsd.features.errors import UsageError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    text = "An incident's or a lead's id, or a rule as for --suppress. With nothing, it lists."
    add("what", nargs="*", metavar="ID|RULE", help=text)
    part = partial(add, action="append", default=[])  # so that the checker sees a second one
    part("--device", metavar="DEVICE", help="All that comes from this MAC, address, label or name.")
    part("--domain", metavar="DOMAIN", help="All that goes to this domain, or to a name under it.")
    part("--sensor", dest="site", metavar="NAME", help="At a hub: only what this sensor sees.")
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
        words = " ".join(map(_quoted, flags.what))
        is_id = bool(words) and "=" not in words
        rule = _rule_for_id(state, words, flags) if is_id else _rule_of(state, words, flags)
        mute = mutes.add(state, rule, flags.note, lasts, now)
        lines = [f"Muted {describe(mute)}"]
        if rule.device and not is_id:
            device = views.device_of_rule(state, rule)
            lines.append(printable(f"The device: {device or 'none that nidsd has seen so far'}"))
    print(
        *lines,
        "A mute stops the alerts, not the traffic.",
        f"To undo it: nidsd unmute {mute.id}",
        sep="\n",
    )


def describe(mute: mutes.Mute) -> str:
    until = f"until {local_time(mute.until, TO_THE_MINUTE)}" if mute.until else "for good"
    return printable(f"{mute.id}: {mute.rule}, {until}{f' ({mute.note})' * bool(mute.note)}")


def _quoted(word: str) -> str:
    """The shell has taken the quotes off device="Hall camera"."""
    label = re.fullmatch(r"""device=([^='"][^=]*)""", word)
    return f"device={shlex.quote(label[1])}" if label else word


def _rule_of(state: Connection, words: str, flags: argparse.Namespace) -> Rule:
    named = {"device": flags.device, "domain": flags.domain, "sensor": flags.site}
    parts = [f"{key}={shlex.quote(value)}" for key, values in named.items() for value in values]
    return views.new_rule(state, " ".join([words, *parts]))


def _rule_for_id(state: Connection, id: str, flags: argparse.Namespace) -> Rule:
    if flags.device or flags.domain:
        raise UsageError("give an id, or --device and --domain, not both")
    sensor = views.new_rule(state, {"sensor": flags.site[0]}).sensor if flags.site else None
    try:
        found = views.finding_by_id(state, id, sensor or "")
    except UsageError as error:
        raise UsageError(f"{error}; for a device or a domain, give --device or --domain") from None
    return mutes.rule_for(found.record, found.sensor)
