"""What a sensor sends: one JSON object in each message, on its own subject.

A hub reads those of any later sensor, so fields and types may be added, and none may change.
"""

from ipaddress import ip_address
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, Field

from nidsd.daemon.config.rules import device_id
from nidsd.daemon.findings.record import Record
from nidsd.daemon.inventory.devices import MAX_ADDRESSES
from nidsd.daemon.state.handling import MAX_NOTE

SUBJECT = "nidsd.{}"
PROGRESS_SUBJECT = "nidsd.{}.progress"  # outside the stream: the hub itself answers a request on it
MAX_BYTES = 32_768
MAX_PEERS = 10  # the busiest of a device
MAX_PROBLEMS = 16
YEAR_10000 = 253_402_300_800_000_000


def usual_address(text: str) -> str:
    """Without a zone, which could be any text."""
    return str(ip_address(text.partition("%")[0]))


def usual_device_id(text: str) -> str:
    return device_id(text.partition("%")[0])


Revision = Annotated[int, Field(ge=0, lt=1 << 63)]
Count = Annotated[int, Field(ge=0, lt=1 << 52)]  # so that SQLite can sum a thousand
Time = Annotated[int, Field(ge=0, lt=YEAR_10000)]  # microseconds since 1970
Name = Annotated[str, Field(max_length=1024)]
Address = Annotated[str, AfterValidator(usual_address)]
DeviceId = Annotated[str, AfterValidator(usual_device_id)]


class Heartbeat(BaseModel):
    """A sensor's health."""

    type: Literal["heartbeat"] = "heartbeat"
    status: Literal["live", "stopped", "replay"]
    uptime: Count  # seconds, since the sensor's clock may be wrong
    packets: Count
    backlog: Count
    problems: list[Name] = Field(max_length=MAX_PROBLEMS)


class FindingMessage(BaseModel):
    """An incident's or a lead's latest record."""

    type: Literal["finding"] = "finding"
    revision: Revision
    raised: Time
    record: Record
    is_old: bool | None = None  # a hub has had it before, or it is history, so it wakes no one
    handled: Time | None = None  # when the owner acknowledged it at the sensor
    note: Annotated[str, Field(max_length=10 * MAX_NOTE)] | None = None  # with its escapes

    @property
    def id(self) -> str:
        return self.record.nidsd.incident_id


class Peer(BaseModel):
    """As a PeerRecord."""

    server: Name
    protocol: int = Field(ge=0, le=255)
    port: int = Field(ge=0, le=65535)
    is_named: bool
    first_seen: Time
    last_seen: Time
    days: Count
    contacts: Count
    sent: Count
    received: Count


class Habits(BaseModel):
    """As in a DeviceRecord."""

    hours: Count
    days: Count
    new_today: Count
    new_yesterday: Count
    is_settled: bool
    most_sent: Count
    most_missing: Count


class Device(BaseModel):
    """A device, with its busiest peers."""

    type: Literal["device"] = "device"
    revision: Revision
    id: DeviceId
    label: Name | None = None
    name: Name | None = None
    mac: DeviceId | None = None
    has_lease: bool
    addresses: list[Address] = Field(max_length=MAX_ADDRESSES)
    first_seen: Time
    last_seen: Time
    sent: Count
    received: Count
    habits: Habits
    peers: list[Peer] = Field(max_length=10 * MAX_PEERS)


class DeviceGone(BaseModel):
    """A device that has been forgotten, or has proved to be a router."""

    type: Literal["device_gone"] = "device_gone"
    revision: Revision
    id: DeviceId


Message = Annotated[Heartbeat | FindingMessage | Device | DeviceGone, Field(discriminator="type")]


class Progress(BaseModel):
    """A hub's answer to a sensor. In a new epoch, it may lack anything that it was sent before."""

    epoch: str = Field(min_length=1, max_length=64)
    sequence: Revision  # its state holds the stream's messages up to this one
    is_whole: bool = False  # the epoch has had the whole stream


def encoded(message: BaseModel) -> bytes:
    return message.model_dump_json(by_alias=True, exclude_none=True).encode()
