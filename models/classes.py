"""Labels to classes, and the default incident rule for each class."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, Literal

from nidsd.models.info import MAX_NAME, Family

BENIGN = "benign"
Task = Literal["all", "simplified", "gateway", "binary"]

_BENIGN_LABELS = {BENIGN, "normal", "nontor", "non_tor", "0", "0_0", "false"}
# The paper's simplified classes. A label that matches none of them is dropped.
_SIMPLIFIED = {
    "ddos": r"ddos(_.*)?",
    "dos": r"dos(_.*)?",
    "bruteforce": r"((ftp|ssh)_)?(patator|brute_?force)",
    "portscan": r"port_?scan|reconn(aissance.*)?",
}
_WEB_ATTACK = r"web_?attack(_.*)?"  # the default model has it beside those
_FAMILY_OF = {"dos": "flood", "ddos": "flood"}
_RULES: dict[str, dict[str, Any]] = {
    "flood": {"group_by": "target", "votes": 15, "window_s": 30, "lone_packets": 1500},
    "portscan": {
        "votes": 15,
        "window_s": 240,
        "quiet_s": 300,
        "severity": 3,
        "trusts_counts": True,
    },
    "bruteforce": {"threshold": 0.95, "votes": 6, "window_s": 240, "quiet_s": 300},
    "webattack": {"threshold": 0.95, "votes": 6, "window_s": 240, "quiet_s": 300},
}


def class_of(label: str, task: Task) -> str | None:
    """A label's class, in lower case with underscores; None if the task leaves it out."""
    composed = unicodedata.normalize("NFC", label)  # a separate accent is not a letter
    name = re.sub(r"[\W_]+", "_", composed.casefold()).strip("_")[:MAX_NAME]
    if name in _BENIGN_LABELS:
        return BENIGN
    if task == "binary" and name:
        return "attack"
    if task == "gateway":
        return _of_gateway(name)
    return _simplified(name) if task == "simplified" else name


def in_order(classes: Iterable[str]) -> list[str]:
    return sorted(set(classes), key=lambda name: (name != BENIGN, name))


@lru_cache(1024)
def family_of(name: str) -> str:
    simple = _of_gateway(name) or name
    return _FAMILY_OF.get(simple, simple)


def is_of_papers(family: str) -> bool:
    """Whether it is one of CIC-IDS2017's that have no facts. On other networks they are noise."""
    return bool(re.fullmatch(r"(bot|botnet|heartbleed|infilte?ration)(_.*)?", family))


def default_families(classes: Sequence[str]) -> list[Family]:
    members: dict[str, list[str]] = {}
    for name in classes[1:]:
        members.setdefault(family_of(name), []).append(name)
    return [
        Family(name=family, classes=names, **_RULES.get(family, {}))
        for family, names in members.items()
    ]


def _simplified(name: str) -> str | None:
    return next((simple for simple, form in _SIMPLIFIED.items() if re.fullmatch(form, name)), None)


def _of_gateway(name: str) -> str | None:
    return "webattack" if re.fullmatch(_WEB_ATTACK, name) else _simplified(name)
