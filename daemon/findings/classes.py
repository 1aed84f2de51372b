"""The table of classes: what each is called, which detectors find it, and what to do about it."""

import tomllib
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple


class AttackClass(NamedTuple):
    """A row of classes.toml. The defaults are those of a class in a user's own model."""

    signature_id: int
    title: str
    category: str = "Misc Attack"  # the nearest of Suricata's
    # Those in detection/ that no earlier row has named, each as `folder.module:Class`.
    detectors: Sequence[str] = ()
    can_alert: bool = True  # or else it is only ever a lead
    suspect: Literal["source", "server", "nobody"] = "source"  # whom a hub looks for at other sites
    is_muted_by_domain: bool = False  # and not by its server's address, which may change
    has_target: bool = True  # or else both ends of its record are one device
    meaning: str = ""
    lookalikes: str = ""
    advice: str = ""


_ROWS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
CLASSES = {name: AttackClass(**row) for name, row in _ROWS.items()}
NEW_DEVICE = "new_device"
SENSOR_CLASSES = [name for name in CLASSES if not name.startswith("shared_")]  # the rest: a hub's
# Those that a sensor finds whatever its model of flows is. The classifier's rows come first.
WITHOUT_A_MODEL = SENSOR_CLASSES[SENSOR_CLASSES.index("tunnel") :]


def attack_class(name: str) -> AttackClass:
    """A user's own class gets an id from its name."""
    return CLASSES.get(name) or AttackClass(1_000_000 + zlib.crc32(name.encode()) % 900_000, name)
