"""What the inventory tells others, and what it keeps across restarts.

Times are capture time, in microseconds. Those called `active` are in run time, which counts only
the traffic that nidsd has watched, and so is the clock of learning and of retention.
"""

from typing import NamedTuple

from nidsd.features.units import DAY

RETENTION = 30 * DAY


class DeviceName(NamedTuple):
    """All that says which device an address is."""

    id: str  # its MAC, or else its address
    label: str | None = None  # the owner's
    name: str | None = None  # that it announced
    mac: str | None = None

    def __str__(self) -> str:
        return self.label or self.name or self.id


class Names(NamedTuple):
    """What is known of the two ends of a flow."""

    source: DeviceName | None = None
    target: DeviceName | None = None
    server_name: str | None = None
    domain: str | None = None
    ja4: str | None = None  # of the source's hello
    http_method: str | None = None  # of its latest request


class Habits(NamedTuple):
    """How much a device has been seen, and the most that it has done."""

    hours: int = 0  # in which it talked
    days: int = 0
    new_today: int = 0  # peers
    new_yesterday: int = 0
    is_settled: bool = False
    most_sent: int = 0  # bytes to the outside, in an hour
    most_missing: int = 0  # domains that do not exist, in an hour


class DeviceRecord(NamedTuple):
    """A device."""

    id: str
    label: str | None
    name: str | None
    mac: str | None
    has_lease: bool
    addresses: tuple[str, ...]  # the latest first
    first_seen: int
    last_seen: int
    sent: int  # bytes of payload
    received: int
    habits: Habits
    via: str | None = None  # the MAC on its frames, if that is a repeater's
    last_active: int = 0


class PeerRecord(NamedTuple):
    """The totals of a device with one server on one port; or of a port that it serves."""

    device: str
    server: str  # a domain, or else an address; empty for a port that it serves
    protocol: int
    port: int
    is_named: bool
    first_seen: int
    last_seen: int
    days: int
    contacts: int
    sent: int
    received: int
    is_reported: bool  # in a lead or an alert of the peer model
    first_active: int = 0
    last_active: int = 0


class HistoryHour(NamedTuple):
    """What one run has seen of an hour. state/history/files.py describes the parts."""

    began: int  # the time of its first contact
    rows: bytes
    devices: bytes
    servers: bytes
    last_active: int = 0

    @property
    def parts(self) -> tuple[bytes, ...]:
        return self.rows, self.devices, self.servers


class Records(NamedTuple):
    """All of an inventory, or what has changed in it."""

    devices: tuple[DeviceRecord, ...] = ()
    peers: tuple[PeerRecord, ...] = ()
    domains: tuple[
        tuple[str, str, int], ...
    ] = ()  # a server's address, its domain, and the run time
    routers: tuple[tuple[str, int], ...] = ()  # a MAC, and the run time
    # To be forgotten, before the others are stored.
    gone_devices: tuple[str, ...] = ()  # with their peers
    gone_peers: tuple[tuple[str, str, int, int], ...] = ()
    run_time: int = 0  # at which the state was left
    keeps_all: bool = False  # nothing is to expire in this run
