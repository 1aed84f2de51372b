"""What each class of attack is called in a record."""

import zlib
from typing import NamedTuple


class AttackClass(NamedTuple):
    """A class's signature id, its name in words, and the nearest of Suricata's categories."""

    signature_id: int
    title: str
    category: str


CLASSES = {
    "portscan": AttackClass(1_900_001, "port scan", "Detection of a Network Scan"),
    "dos": AttackClass(1_900_002, "denial of service", "Attempted Denial of Service"),
    "ddos": AttackClass(1_900_003, "distributed denial of service", "Attempted Denial of Service"),
    "bruteforce": AttackClass(1_900_004, "password guessing", "Attempted User Privilege Gain"),
    "repetition": AttackClass(1_900_005, "one request, repeated", "Potentially Bad Traffic"),
    "tunnel": AttackClass(1_900_006, "data hidden in DNS or ping", "A Network Trojan was detected"),
    "beacon": AttackClass(1_900_007, "regular check-ins", "Potentially Bad Traffic"),
    "novelty": AttackClass(1_900_008, "new behaviour", "Unknown Traffic"),
    "shared_source": AttackClass(1_900_009, "attacks on several sites", "Misc Attack"),
    "shared_server": AttackClass(1_900_010, "one rare server at several sites", "Misc Attack"),
}
BEHAVIOURS = ("tunnel", "beacon", "novelty")  # found without a model


def attack_class(name: str) -> AttackClass:
    """A user's own class gets an id from its name."""
    own = AttackClass(1_000_000 + zlib.crc32(name.encode()) % 900_000, name, "Misc Attack")
    return CLASSES.get(name, own)
