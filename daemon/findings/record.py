"""The alert record: Suricata's EVE, with nidsd's own fields in one object. It is an API."""

import json
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, Literal

from pydantic import AliasChoices, BaseModel, ConfigDict, Field

from nidsd.models.info import MAX_NAME

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
SEVERITIES = (1, 2, 3)
JA4 = "^[a-z][0-9a-z]{2}[di][0-9]{4}[0-9A-Za-z]{2}(_[0-9a-f]{12}){2}$"
_ENCODER = json.JSONEncoder(separators=(",", ":"), check_circular=False)

Timestamp = Annotated[str, Field(pattern=r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}\+0000$")]
Port = Annotated[int, Field(ge=0, le=65535)]
Count = Annotated[int, Field(ge=0)]
Id = Annotated[str, Field(pattern="^[0-9a-f]{12}$")]
Direction = Literal["inbound", "outbound", "internal", "external"]


class Part(BaseModel):
    """A part of the record. Its fields' descriptions go into the schema."""

    model_config = ConfigDict(defer_build=True, allow_inf_nan=False)


class Signature(Part):
    """EVE's `alert` object."""

    action: Literal["allowed"]
    gid: int
    signature_id: int = Field(description="The same for every alert of a class.")
    rev: int
    signature: str
    category: str
    severity: int = Field(ge=1, le=3, description="1 is the highest.")
    metadata: dict[str, list[str]]


class TopAddress(Part):
    """One of the busiest hosts."""

    ip: str
    packets: Count = Field(description="At least this many.")


class TopPort(Part):
    """One of the busiest ports."""

    port: Port
    packets: Count = Field(description="At least this many.")


class Input(Part):
    """One of the model's inputs."""

    name: str
    value: float
    weight: float = Field(
        description="How much it raised the log-odds of the attack, against an average value."
    )
    meaning: str


class EvidenceFields(Part):
    """What the incident has seen so far."""

    summary: str = Field(description="What was seen, in words.")
    facts: str | None = Field(
        default=None,
        description="The pattern that the counts found, such as `ports` or `half_open`.",
    )
    filter: str = Field(description="A Wireshark display filter for its packets.")
    first_seen: Timestamp
    last_seen: Timestamp
    flows: Count
    accepted: Count = Field(description="Flows that the target answered with more than a refusal.")
    refused: Count
    tries: int | None = Field(default=None, description="Of a login; an estimate.")
    open_ports: list[int] | None = Field(
        default=None, description="Those of a scan that answered; at most 32."
    )
    check_ins: list[tuple[Annotated[float, Field(ge=0)], Count]] | None = Field(
        default=None,
        description="A peer's latest: the seconds since the first of them, and the bytes.",
    )
    servers: list[str] | None = Field(
        default=None, description="An infected device's suspect domains and addresses; at most 16."
    )
    signs: list[str] | None = Field(
        default=None, description="What else an infected device has done within the hour."
    )
    packets: Count = Field(description="Sent by the attackers.")
    bytes: Count = Field(description="Of transport payload, sent by the attackers.")
    sources: Count = Field(
        description="Exact up to 1,536, and then an estimate within about 4%; so is `targets`."
    )
    targets: Count
    src_network: str | None = Field(
        default=None,
        description=(
            "The least network that holds all the sources, if there are several; so is"
            " `dest_network`."
        ),
    )
    dest_network: str | None = None
    ports: Count
    top_sources: list[TopAddress]
    top_targets: list[TopAddress]
    top_ports: list[TopPort]
    traffic: list[tuple[Annotated[float, Field(ge=0)], Count]] | None = Field(
        default=None,
        description="How `packets` has grown: the seconds since `first_seen`, and the count by"
        " then. It has at most 24 pairs, and is left out until there are two.",
    )
    inputs: list[Input] = Field(
        default=[],
        description="The model's inputs that weighed most in the flow that opened the incident.",
    )


class ModelFields(Part):
    """The model that judged it. Its name is `none` for the classes that need no model."""

    name: str
    hash: str


class Device(Part):
    """What is known of a host at home."""

    id: str = Field(description="Its MAC, or else its address.")
    label: str | None = Field(default=None, description="The owner's.")
    name: str | None = Field(
        default=None, description="That it announced. Like every name from the network, it may lie."
    )
    mac: str | None = None
    vendor: str | None = None


class Withheld(Part):
    """The incidents of this class and severity that the cap on the rate has kept back."""

    incidents: Count
    packets: Count
    top_sources: list[TopAddress] = Field(description="At most 100.")
    votes_lost: int = Field(
        description=(
            "Flows of further attacks, of any class, that found the table of incidents full."
        )
    )


class OwnFields(Part):
    """nidsd's own fields."""

    attack: str = Field(
        validation_alias=AliasChoices("class", "attack"),
        serialization_alias="class",
        min_length=1,
        max_length=MAX_NAME,
    )
    score: float = Field(
        description=(
            "The mean probability that the model gave the incident's flows; with no model, the"
            " rank."
        )
    )
    incident_id: Id
    state: Literal["start", "update", "end"]
    end_reason: Literal["crash", "muted"] | None = Field(
        default=None,
        description=(
            "Why it did not end by itself: nidsd died with it open, or a new rule covers it."
        ),
    )
    handled: Literal[True] | None = Field(
        default=None, description="It ends because its owner has acknowledged it."
    )
    direction: Direction
    verified: bool = Field(
        description=(
            "`src_ip` completed a TCP handshake with the right number. If not, it may be forged."
        )
    )
    forged: Literal[True] | None = Field(
        default=None, description="`src_device` has sent it from an address that is not its own."
    )
    src_device: Device | None = None
    dest_device: Device | None = None
    domain: str | None = Field(
        default=None, description="The registered domain of the server, or of a tunnel."
    )
    server_name: str | None = Field(
        default=None, description="The whole name. For a tunnel, one of those that were asked for."
    )
    rank: float | None = Field(
        default=None,
        ge=0,
        le=1,
        description="Of a lead. The higher it is, the sooner it is worth a look.",
    )
    doubt: str | None = Field(default=None, description="Of a lead: why it is no alert.")
    suspect: str | None = Field(
        default=None,
        description="Of a hub's own lead: the address or domain that several sites have seen.",
    )
    sensors: list[str] | None = Field(
        default=None, description="Those that saw it, the latest first; at most 32."
    )
    withheld: Withheld | None = Field(
        default=None,
        description=(
            "In a record of that type, whose other fields are those of the largest incident."
        ),
    )
    model: ModelFields
    evidence: EvidenceFields
    # The fail2ban filter reads the fields in order, up to `evidence.sources`. New ones go after.
    follows: Id | None = Field(
        default=None,
        description="The handled incident that this one came soon after, and whose counts it"
        " includes.",
    )
    ja4: str | None = Field(
        default=None,
        pattern=JA4,
        description="The JA4 fingerprint of the TLS or QUIC hello that `src_ip` sent in this flow.",
    )
    http_method: str | None = Field(
        default=None,
        pattern="^[A-Z]{1,16}$",
        description="Of the latest plain HTTP request that `src_ip` had sent in this flow.",
    )


class Tunnel(Part):
    """The ends of a tunnel."""

    src_ip: str
    dest_ip: str


class Record(Part):
    """One line of nidsd's alert log. The addresses are one flow's, the attacker first."""

    timestamp: Timestamp = Field(description="The capture time at which it was raised.")
    flow_id: int = Field(description="The same in all records of an incident.")
    host: str = Field(description="The sensor's name.")
    in_iface: str
    event_type: Literal["alert", "incident", "lead", "withheld"] = Field(
        description=(
            "An incident's start is an alert; its updates and its end are not. Leads have a file"
            " apart."
        )
    )
    src_ip: str
    src_port: Port | None = None
    dest_ip: str
    dest_port: Port | None = None
    proto: str
    icmp_type: int | None = None
    icmp_code: int | None = None
    community_id: str
    tunnel: Tunnel | None = Field(
        default=None,
        description=(
            "The ends of the outermost tunnel. They are harder to forge than what is inside."
        ),
    )
    alert: Signature
    nidsd: OwnFields


def parse_line(line: str) -> Record:
    return Record.model_validate_json(line)


def fields_in(record: Record) -> dict[str, Any]:
    return record.model_dump(by_alias=True, exclude_none=True)


def line_of(record: Record) -> bytes:
    """ASCII alone, so that no name can break the line or steer a terminal."""
    return _ENCODER.encode(fields_in(record)).encode() + b"\n"


def timestamp(microseconds: int) -> str:
    moment = EPOCH + timedelta(microseconds=microseconds)
    return moment.isoformat(timespec="microseconds").replace("+00:00", "+0000")


def microseconds_in(stamp: str) -> int:
    return (datetime.fromisoformat(stamp) - EPOCH) // timedelta(microseconds=1)
