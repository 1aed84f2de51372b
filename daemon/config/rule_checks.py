"""The checker of a new rule, for mutes and `suppress` alike. It refuses what can match nothing.

A rule that a state already holds is only parsed, so that no stored mute can stop the daemon.
"""

import difflib
import re
from collections.abc import Callable, Collection
from contextlib import suppress

from pydantic import ValidationError

from nidsd.daemon.config.rules import PARTS, Rule, device_id, parts_of
from nidsd.features.errors import UsageError
from nidsd.models.classes import family_of
from nidsd.models.problems import first_problem

NAMES_SHOWN = 20
_PART_IN_A_VALUE = re.compile(rf"[,;&\s]({'|'.join(PARTS)})=", re.IGNORECASE)
_NO_DOMAINS = {  # the first that is found names the cause
    r"://|^[\w.-]*[a-z](:\d+)?/": "is a URL; give its domain alone, as in example.com",
    r"[,;|\s]": "is a list; make a rule for each domain",
    r"^[\d.]+([:/]\d+)?$|:.*:": "is an address; give it as dest=ADDRESS",
    r":": "has a colon; give the domain alone, and any port as port=NUMBER",
    r"[*?]": "has a wildcard; a domain covers every name under it without one",
    r"@|\.\.": "is no domain; give one like example.com",
}


def refuse(cause: str) -> None:
    raise UsageError(cause)


def checked_rule(
    given: object,
    sensors: Collection[str],
    classes: Collection[str] | None = None,
    on_doubt: Callable[[str], None] = refuse,
) -> Rule:
    """The rule of some words or a table, with its names in their usual spelling.

    Without `classes`, the caller leaves the class to `class_among`, once the model is known.
    `on_doubt` gets each fault of a rule that could still match, here or on another sensor.
    """
    rule, usual = _parsed(given, on_doubt), {}
    for pattern, cause in _NO_DOMAINS.items():
        if rule.domain and re.search(pattern, rule.domain):
            refuse(f"domain: {rule.domain!r} {cause}")
    if rule.src and rule.dest and rule.src.version != rule.dest.version:
        refuse("src and dest must both be IPv4, or both IPv6")
    if rule.attack and classes is not None:
        usual["attack"] = class_among(rule.attack, classes)
    if rule.sensor and (sensor := _among(rule.sensor, sensors)):
        usual["sensor"] = sensor
    elif rule.sensor:
        on_doubt(_unknown("sensor", rule.sensor, sensors))
    with suppress(ValueError):  # it may be a label
        usual["device"] = device_id(rule.device or "")
    return rule.model_copy(update=usual)


def class_among(name: str, classes: Collection[str]) -> str:
    """The class or the family that is meant, as it is spelt there. Raises UsageError."""
    if found := _among(name, [*classes, *map(family_of, classes)]):
        return found
    raise UsageError(_unknown("class", name, classes))


def _parsed(given: object, on_doubt: Callable[[str], None]) -> Rule:
    try:
        parts = parts_of(given)
        for key, value in parts:
            if isinstance(value, str) and _PART_IN_A_VALUE.search(value):
                refuse(f"{key}: {value!r} has another part in it; put plain spaces between parts")
        rule = Rule.model_validate(dict(parts))
    except ValidationError as error:
        problem = first_problem(error)
        unknown = f"unknown setting; a rule has no such part, only {', '.join(PARTS)}"
        cause = unknown if problem["type"] == "extra_forbidden" else problem["msg"]
        raise UsageError(": ".join([*map(str, problem["loc"][:1]), cause])) from None
    except ValueError as error:
        raise UsageError(f"{given!r}: {error}") from None
    for key in dict.fromkeys(key for key, value in parts if value != dict(parts)[key]):
        advice = "list them, as in port=22,80" if key == "port" else "make a rule for each"
        on_doubt(f"{key}: it is given twice, and only the last would count; {advice}")
    return rule


def _among(name: str, known: Collection[str]) -> str | None:
    alike = [one for one in known if one.casefold() == name.casefold()]
    return name if name in alike else alike[0] if len(set(alike)) == 1 else None


def _unknown(part: str, name: str, known: Collection[str]) -> str:
    names = sorted(set(known))
    if re.search("[,;]", name):
        advice = f"a rule takes one {part}, and has spaces between its parts"
    elif close := difflib.get_close_matches(name.casefold(), names, n=1):
        advice = f"did you mean {close[0]}?"
    else:
        listed = ", ".join(names[:NAMES_SHOWN]) + ", and more" * (len(names) > NAMES_SHOWN)
        advice = (
            f"the {'classes' if part == 'class' else 'sensors'} are {listed or 'not known yet'}"
        )
    return f"{part}: there is no {part} {name!r}; {advice}"
