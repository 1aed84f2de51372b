"""Gathers the configuration: flags beat NIDSD_* variables, which beat the file."""

import argparse
import difflib
import logging
import re
import tomllib
import unicodedata
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, get_origin

from pydantic import ValidationError

from nidsd.daemon.config.rule_checks import checked_rule, refuse
from nidsd.daemon.config.rules import Rule
from nidsd.daemon.config.schema import Config
from nidsd.features.errors import UsageError
from nidsd.models.problems import first_problem

log = logging.getLogger(__name__)

Chosen = Mapping[str, tuple[Any, str]]  # each value, with the name of its place for an error

PREFIX = "NIDSD_"
INPUTS = {"iface", "pcap"}
SHORT_FLAGS = {"iface": ["-i"], "pcap": ["-r"]}  # as in tcpdump
SECRETS = "notify", "publish", "nats", "console_url"
# A replay of an old capture must not wake anyone, ban an address, or spoil a service's files.
MESSAGES = "notify", "publish", "syslog"
SERVICE_OUTPUTS = "alerts", "leads", "flows", "state", "metrics"
SERVICE_MARKS = "iface", "user"  # settings that have either are a live sensor's
# In a variable. A rule's ports and a URL's addresses have commas of their own.
SEPARATORS = {"suppress": r",(?=\s*[a-z]+=)", "notify": r",(?=\s*[\w+-]+://)"}
LISTS = {
    name for name, field in Config.model_fields.items() if get_origin(field.annotation) is list
}
SENSOR_SETTINGS = tuple(key for key in Config.model_fields if key != "nats")


def flag_of(key: str) -> str:
    return "--" + key.replace("_", "-")


def add_flags(parser: argparse.ArgumentParser, only: tuple[str, ...] = SENSOR_SETTINGS) -> None:
    parser.add_argument("--config", metavar="PATH", help="Read settings from this TOML file.")
    parser.set_defaults(setting_flags=only)
    for key, field in Config.model_fields.items():
        if key not in only:
            continue
        text = field.description or ""
        if not field.title:
            parser.add_argument(flag_of(key), action=argparse.BooleanOptionalAction, help=text)
        elif key in LISTS:
            text += " May be repeated."
            count = "+" if key == "pcap" else 1  # a shell makes many words of *.pcap
            flags = [*SHORT_FLAGS.get(key, ()), flag_of(key)]
            parser.add_argument(
                *flags, metavar=field.title, action="extend", nargs=count, help=text
            )
        else:
            text += "" if field.default is None else f" Default: {field.default}"
            parser.add_argument(flag_of(key), metavar=field.title, help=text)


def load_config(
    flags: argparse.Namespace, environment: Mapping[str, str], *, guards_replay: bool = False
) -> Config:
    """With `guards_replay`, a replay gets a service's outputs only if its flags ask for them."""
    variables = {
        name.removeprefix(PREFIX).lower(): value
        for name, value in environment.items()
        if name.startswith(PREFIX) and value
    }
    path = flags.config or variables.get("config")
    variables.pop("config", None)
    given = {key: getattr(flags, key) for key in flags.setting_flags}
    layers = [
        {key: (value, f"{path}: {key}") for key, value in _read_file(path).items()},
        {key: (_split(key, text), PREFIX + key.upper()) for key, text in variables.items()},
        {key: (value, flag_of(key)) for key, value in given.items() if value is not None},
    ]
    chosen: dict[str, tuple[Any, str]] = {}
    for layer in layers:
        if INPUTS & layer.keys():  # --pcap replaces the file's interfaces
            chosen = {key: value for key, value in chosen.items() if key not in INPUTS}
        chosen |= layer
    stored = {key: value for layer in layers[:2] for key, (value, _) in layer.items()}
    inherited = stored.keys() - layers[2].keys()
    if guards_replay and _is_replay(_validated(chosen, but="suppress")):
        is_service = any(map(stored.get, SERVICE_MARKS))
        guarded = MESSAGES * (not flags.send) + SERVICE_OUTPUTS * is_service
        left_out = [key for key in guarded if key in inherited and stored[key]]
        chosen = {key: value for key, value in chosen.items() if key not in left_out}
        _log_left_out(left_out)
    return config_of(chosen, inherited).read_from(path)


def config_of(chosen: Chosen, inherited: Collection[str] = ()) -> Config:
    """`inherited` are the settings that come from a file or a variable."""
    rules, place = chosen.get("suppress", (None, ""))
    if isinstance(rules, list):
        sensor = _validated(chosen, but="suppress").sensor_name
        checked = [_rule(rule, place, sensor, "suppress" in inherited) for rule in rules]
        chosen = {**chosen, "suppress": (checked, place)}
    return _validated(chosen)


def _validated(chosen: Chosen, but: str = "") -> Config:
    try:
        return Config.model_validate({key: chosen[key][0] for key in chosen if key != but})
    except ValidationError as error:
        raise UsageError(
            _explain(error, {key: place for key, (_, place) in chosen.items()})
        ) from None


def _rule(given: object, place: str, sensor: str, is_inherited: bool) -> Rule:
    """A service must still start with a rule that can match, and sensors may share one file."""

    def warn(cause: str) -> None:
        log.warning("%s %s", place, cause)

    try:
        return checked_rule(given, [sensor], on_doubt=warn if is_inherited else refuse)
    except UsageError as error:
        raise UsageError(f"{place} {error}") from None


def _is_replay(config: Config) -> bool:
    return bool(config.pcap or config.flow_labels)


def _log_left_out(keys: Collection[str]) -> None:
    if keys:
        ways = dict.fromkeys("--send" if key in MESSAGES else flag_of(key) for key in keys)
        text = "a replay leaves out the settings' %s, unless you give %s"
        log.warning(text, ", ".join(keys), ", ".join(ways))


def _read_file(path: str | None) -> dict[str, Any]:
    if not path:
        return {}
    try:
        text = Path(path).read_text(encoding="utf-8-sig")
        table = tomllib.loads(text)
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise UsageError(f"{path}: not UTF-8 text; save it with that encoding") from None
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path}: not valid TOML: {error}{_odd_character(text, error)}") from None
    return {
        key: [value] if key in LISTS and isinstance(value, str) else value
        for key, value in table.items()
    }


def _odd_character(text: str, error: ValueError) -> str:
    """A pasted no-break space or curly quote looks right in an editor, so it is named."""
    place = re.search(r"line (\d+), column (\d+)", str(error))
    if not place:
        return ""
    line, column = map(int, place.groups())
    found = text.split("\n")[line - 1][column - 1 : column]
    return "" if found.isascii() else f", at the character {unicodedata.name(found, ascii(found))}"


def _split(key: str, text: str) -> str | list[str]:
    if key not in LISTS:
        return text
    return [part.strip() for part in re.split(SEPARATORS.get(key, ","), text)]


def _explain(error: ValidationError, places: Mapping[str, str]) -> str:
    problem = first_problem(error)
    if not problem["loc"]:
        return problem["msg"]
    key, *inner = problem["loc"]
    place = " ".join([places[str(key)], *(part for part in inner if isinstance(part, str))])
    if problem["type"] != "extra_forbidden":
        return f"{place}: {problem['msg']}" + f" (got {problem['input']!r})" * (key not in SECRETS)
    alike = [] if inner else difflib.get_close_matches(str(key), Config.model_fields, n=1)
    return f"{place}: unknown setting" + "".join(f"; did you mean {name}?" for name in alike)
