"""The rules of `suppress` and of mutes."""

import shlex
import unicodedata
from collections.abc import Sequence
from ipaddress import ip_address
from typing import Annotated, NamedTuple

from pydantic import BaseModel, ConfigDict, Field, PlainValidator, model_validator

from nidsd.daemon.escaping import printable
from nidsd.features import addresses, protocols
from nidsd.models.classes import family_of

MAX_RULES = 1024
MAX_RANGES = 16  # of ports, in one rule
MAX_WORD = 253
ARP = 255  # as the flow table has it
PROTOCOLS = protocols.NUMBERS | {"arp": ARP}

PARTS = "class", "device", "src", "dest", "domain", "proto", "port", "sensor"
SENSOR_NAME = "[A-Za-z0-9_-]{1,63}"

SensorName = Annotated[str, Field(pattern=f"^{SENSOR_NAME}$")]
Ports = tuple[tuple[int, int], ...]
Network = Annotated[addresses.Network, PlainValidator(addresses.parse_network)]


def device_id(text: str) -> str:
    """A MAC or an address, in its usual form. Raises ValueError."""
    mac = addresses.parse_mac(text)
    return addresses.mac_text(mac) if mac else str(ip_address(text))


def protocol_number(name: object) -> int:
    text = str(name).lower()
    if text not in PROTOCOLS and not (text.isdecimal() and int(text) <= 255):
        raise ValueError("expected tcp, udp, icmp, icmpv6, arp or the like, or a number")
    return PROTOCOLS[text] if text in PROTOCOLS else int(text)


def folded(name: str) -> str:
    """The same however it is typed: in any letter case, and with any kind of space or accent."""
    return unicodedata.normalize("NFKC", name).casefold()


def parts_of(rule: object) -> list[tuple[str, object]]:
    """The keys and values of a rule's words, or of its table. Raises ValueError."""
    if isinstance(rule, str):
        pairs = [word.partition("=")[::2] for word in shlex.split(rule)]
    elif isinstance(rule, dict):
        pairs = list(rule.items())
    else:
        raise ValueError("expected a rule, as in 'class=portscan src=10.0.0.5'")
    return [(key.lower(), value) for key, value in pairs]


def _ports(given: object) -> Ports:
    parts = given if isinstance(given, list) else str(given).split(",")
    ends = [str(part).strip().partition("-")[::2] for part in parts]
    if not 0 < len(ends) <= MAX_RANGES or not all((low + high).isdecimal() for low, high in ends):
        raise ValueError(f"expected up to {MAX_RANGES} ports or ranges, as in 22,8000-8100")
    ranges = tuple((int(low or -1), int(high or low)) for low, high in ends)
    if not all(0 <= low <= high <= 65535 for low, high in ranges):
        raise ValueError("ports run from 0 to 65535, and a range from low to high")
    return ranges


def _word(text: object) -> str:
    if not isinstance(text, str) or printable(text) != text or not 0 < len(text) <= MAX_WORD:
        raise ValueError("expected some text")
    return text


def _domain(text: object) -> str:
    name = _word(text).lower().removeprefix("*").strip(".")
    return _word(name if name.isascii() else name.encode("idna").decode())


class Subject(NamedTuple):
    """All that an incident spans. None stands for too many to tell."""

    attack: str
    protocol: int
    sources: addresses.Network | None
    targets: addresses.Network | None
    ports: Sequence[int] | None
    device: Sequence[str | None]  # the id, the address and the label of its one source
    name: str | None  # of its one target, or of its tunnel
    sensor: str


class Rule(BaseModel):
    """A rule. It covers what agrees with every part that is given."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    attack: Annotated[str, PlainValidator(_word)] | None = Field(None, alias="class")
    device: Annotated[str, PlainValidator(_word)] | None = None
    src: Network | None = None
    dest: Network | None = None
    domain: Annotated[str, PlainValidator(_domain)] | None = None
    proto: Annotated[int, PlainValidator(protocol_number)] | None = None
    port: Annotated[Ports, PlainValidator(_ports)] | None = None
    sensor: SensorName | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_words(cls, rule: object) -> object:
        if isinstance(rule, Rule):
            return rule
        if not (parts := parts_of(rule)):
            raise ValueError(f"a rule needs one of {', '.join(PARTS)}")
        return dict(parts)

    @property
    def needs_names(self) -> bool:
        return bool(self.device or self.domain)

    def covers(self, subject: Subject) -> bool:
        """Only if it covers all of it, so that an attack which outgrows a rule is reported."""
        name, ports = f".{subject.name}", subject.ports
        return (
            self.sensor in (None, subject.sensor)
            and (not self.attack or is_alike(self.attack, subject.attack))
            and self.proto in (None, subject.protocol)
            and (not self.device or _is_device(self.device, subject.device))
            and (not self.domain or (bool(subject.name) and name.endswith(f".{self.domain}")))
            and _holds(self.src, subject.sources)
            and _holds(self.dest, subject.targets)
            and (not self.port or (bool(ports) and all(map(self._has_port, ports or ()))))
        )

    def __str__(self) -> str:
        names = {number: name for name, number in PROTOCOLS.items()}
        ranges = (f"{low}-{high}" if low < high else str(low) for low, high in self.port or ())
        parts = {
            "class": self.attack,
            "device": self.device,
            "src": self.src and addresses.network_text(self.src),
            "dest": self.dest and addresses.network_text(self.dest),
            "domain": self.domain,
            "proto": None if self.proto is None else names.get(self.proto, str(self.proto)),
            "port": ",".join(ranges),
            "sensor": self.sensor,
        }
        return " ".join(f"{key}={shlex.quote(value)}" for key, value in parts.items() if value)

    def _has_port(self, port: int) -> bool:
        return any(low <= port <= high for low, high in self.port or ())


def is_alike(attack: str, other: str) -> bool:
    return family_of(attack.casefold()) == family_of(other.casefold())


def _is_device(wanted: str, known_as: Sequence[str | None]) -> bool:
    """Never by the name that it announces, which any other could take."""
    plain = folded(wanted).replace("-", ":")
    return any(one and folded(one).replace("-", ":") == plain for one in known_as)


def _holds(wide: addresses.Network | None, part: addresses.Network | None) -> bool:
    return not wide or bool(
        part and part.network_address in wide and part.broadcast_address in wide
    )
