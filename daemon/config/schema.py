"""Every setting, once. The flags, the variables and the reference are all made from this."""

import os
import re
from typing import Annotated, Any, Literal, NamedTuple, Self
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field, PlainValidator, model_validator

from nidsd.daemon.config.rules import MAX_RULES, Network, Rule, SensorName, device_id
from nidsd.daemon.cores import usable_cores
from nidsd.daemon.escaping import printable
from nidsd.features.meter import DEFAULT_MAX_FLOWS

DEFAULT_METRICS, HUB_METRICS = "127.0.0.1:9788", "127.0.0.1:9790"
PRIVATE_RANGES = ["10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "fc00::/7", "fe80::/10"]
MAX_INTERFACES = 64
MAX_URLS = 8
MAX_LISTS = 64
MAX_LABEL = 80
# A large batch keeps the detectors' code in the cache. A row, with its text, takes far more memory.
LIVE_MAX_FLOWS = 100_000  # so that the service stays under 450 MB with every table full
REPLAY_BATCH_SIZE, LIVE_BATCH_SIZE, ROW_BATCH_SIZE = 23_040, 7680, 960
RING_MIB, WHOLE_PACKETS_RING_MIB = 16, 32
# A reload cannot change these.
FIXED_AT_START = (
    *("iface", "metrics", "user", "max_flows", "batch_size", "ring_mib"),
    *("flow_format", "flow_verdicts", "flow_names", "names", "threads"),
    *("state", "state_mib", "sensor", "notify", "publish", "nats", "nats_ca", "nats_plain"),
    *("history_days", "keep_packets", "digest", "console_url"),
)
HUB_SETTINGS = (
    *("nats", "nats_ca", "nats_plain", "state", "state_mib"),
    *("notify", "notify_severity", "notify_new_devices", "digest", "console_url"),
    *("sensor", "metrics"),
)
DEFAULT_MODEL, DEFAULT_PEER_MODEL, NO_MODEL = "gateway", "peers", "none"
STANDARD_OUTPUTS = "-", "/dev/stdout", "/dev/fd/1", "/proc/self/fd/1"

DeviceLabel = tuple[str, str]
LayoutName = Literal["lycos", "cic", "cicflowmeter", "gateway"]


class Endpoint(NamedTuple):
    """An address to listen on."""

    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def _endpoint(text: object) -> Endpoint | Literal["off"]:
    if text == "off":
        return "off"
    host, _, port = str(text).rpartition(":")
    if not host or not port.isdecimal() or int(port) > 65535:
        raise ValueError(f"expected HOST:PORT, such as {DEFAULT_METRICS}, or off")
    return Endpoint(host.strip("[]"), int(port))


def _text(text: object) -> str:
    """Not pydantic's own check, which refuses a file name that is not UTF-8."""
    text = os.fspath(text) if isinstance(text, os.PathLike) else text
    if not isinstance(text, str) or not text or "\0" in text:
        raise ValueError("expected some text")
    os.fsencode(text)  # raises a ValueError for what no file can be called
    return text


def _device_label(text: object) -> DeviceLabel:
    device, _, label = (part.strip() for part in _text(text).partition("="))
    if not 0 < len(label) <= MAX_LABEL:
        raise ValueError(f"expected a MAC or an address, =, and up to {MAX_LABEL} letters")
    return device_id(device), printable(label)


def _console_url(text: object) -> str:
    """A pasted link loses its token, which no message may carry."""
    parts = urlsplit(_text(text).strip())
    if parts.scheme not in ("http", "https") or not re.fullmatch(r"[\w.:\[\]-]+", parts.netloc):
        raise ValueError("expected an address such as http://127.0.0.1:9789, with no password")
    return f"{parts.scheme}://{parts.netloc}"


Text = Annotated[str, PlainValidator(_text)]


def setting(default: Any, value: str, description: str, **limits: Any) -> Any:
    """`value` names what the flag takes; a switch takes nothing."""
    return Field(default, title=value, description=description, **limits)


class Config(BaseModel):
    """All of nidsd's settings."""

    model_config = ConfigDict(extra="forbid", frozen=True, validate_default=True)

    iface: list[Text] = setting(
        [],
        "NAME",
        "Capture live on this interface, on any, or on those that fit a pattern such as br-*.",
        max_length=MAX_INTERFACES,
    )
    pcap: list[Text] = setting(
        [], "PATH", "Replay these capture files, folders of them, or - for standard input."
    )
    filter: str | None = setting(
        None, "BPF", "Take only packets that match, as in tcpdump.", pattern=r"^[^\x00]*$"
    )
    model: Text = setting(
        DEFAULT_MODEL,
        "NAME|PATH",
        "A shipped model's name or a model file; or none, to find no scans, floods or guessing.",
    )
    peer_model: Text = setting(
        DEFAULT_PEER_MODEL,
        "NAME|PATH",
        "The model that finds infected devices; or none, to find no bots, shells or beacons.",
    )
    approximate_inputs: bool = setting(
        False, "", "Run a model whose training table has columns that no correct tool reproduces."
    )
    alerts: Text = setting("-", "PATH", "Append alerts here as JSON lines; - is standard output.")
    leads: Text | None = setting(
        None, "PATH", "Append leads here as JSON lines: what is worth a look, but is no alert."
    )
    notify: list[Text] = setting(
        [],
        "URL",
        "Send alerts to this Apprise URL: ntfy, mail, Slack, a webhook.",
        max_length=MAX_URLS,
        repr=False,
    )
    notify_severity: int = setting(2, "N", "Send alerts of severity 1 up to this.", ge=1, le=3)
    notify_new_devices: bool = setting(
        False, "", "Also send each new device at once. Otherwise it waits for the digest."
    )
    digest: Literal["daily", "weekly", "off"] = setting(
        "weekly",
        "daily|weekly|off",
        "How often a live sensor or a hub sends its health, incidents, leads and new devices to"
        " notify.",
    )
    console_url: Annotated[str, PlainValidator(_console_url)] | None = setting(
        None,
        "URL",
        "Where you open the console, as in http://127.0.0.1:9789. Messages then link to it.",
        repr=False,
    )
    sensor: SensorName | None = setting(
        None, "NAME", "What records and messages call this gateway. By default, its host name."
    )
    state: Text | None = setting(
        None, "DIR", "Keep incidents, leads, devices and their habits here, for 30 days."
    )
    state_mib: int = setting(512, "N", "The cap on the state's size.", ge=1, le=1 << 20)
    history_days: int = setting(
        7,
        "N",
        "Days for which the state keeps whom each device talked to; 0 keeps none.",
        ge=0,
        le=366,
    )
    keep_packets: bool = setting(
        False, "", "Keep each alert's packets in the state's folder. They hold payload."
    )
    publish: Text | None = setting(
        None,
        "URL",
        "Send incidents, leads and devices to a hub, through this NATS server:"
        " tls://USER:PASSWORD@HOST:4222.",
        repr=False,
    )
    nats: Text | None = setting(
        None, "URL", "For nidsd hub: the NATS server that the sensors publish to.", repr=False
    )
    nats_ca: Text | None = setting(
        None, "PATH", "The NATS server's certificate, or its CA's. By default, the system's CAs."
    )
    nats_plain: bool = setting(
        False, "", "Allow nats:// beyond loopback, where anyone on the path can read and change it."
    )
    syslog: Text | None = setting(
        None, "SOCKET", "Also send alerts to syslog or the journal here, usually /dev/log."
    )
    flows: Text | None = setting(
        None,
        "PATH",
        "Also write every flow here. End it in .csv, .jsonl or .parquet, and add .gz, .zst, .xz or"
        " .bz2 to compress. Replay replaces the file; live appends to it.",
    )
    flow_format: LayoutName = setting(
        "lycos",
        "LAYOUT",
        "The flow file's columns: lycos, cic, cicflowmeter, or gateway for what the"
        " default model reads.",
    )
    flow_verdicts: bool = setting(
        False, "", "Add the verdict, its score and the Community ID to each flow."
    )
    flow_names: bool = setting(False, "", "Add the server's name to each flow, where it is known.")
    flow_labels: Text | None = setting(
        None, "PATH", "Label the flows by this labels.csv. Each capture is then read on its own."
    )
    report: Text | None = setting(
        None, "PATH", "After a replay, write this HTML page; - is standard output."
    )
    names: bool = setting(
        True,
        "",
        "Read the names in DNS, TLS and QUIC hellos, HTTP, DHCP and mDNS. If off, headers alone.",
    )
    device_labels: list[Annotated[DeviceLabel, PlainValidator(_device_label)]] = setting(
        [],
        "DEVICE=LABEL",
        "What to call a device, given by its MAC or its address, as in '192.168.1.5=NAS'.",
        max_length=MAX_RULES,
    )
    tunnels: bool | None = setting(
        None,
        "",
        "Make flows of what tunnels carry, which anyone can forge. Live: off. In replay: on.",
    )
    metrics: Annotated[Endpoint | Literal["off"], PlainValidator(_endpoint)] | None = setting(
        None,
        "HOST:PORT",
        f"Serve /metrics and /healthz here, or off. Live: {DEFAULT_METRICS}. At a hub:"
        f" {HUB_METRICS}. In replay: off.",
    )
    home_networks: list[Network] = setting(
        PRIVATE_RANGES,
        "CIDR",
        "Your own addresses. They give each alert its direction and severity.",
        max_length=MAX_RULES,
    )
    suppress: list[Rule] = setting(
        [],
        "RULE",
        "Raise no alert or lead for what matches, as in 'class=portscan src=10.0.0.5"
        " dest=10.1.0.0/16 proto=tcp port=22,8000-8100'; also device= and domain=. Any part may"
        " be left out.",
        max_length=MAX_RULES,
    )
    threat_list: list[Text] = setting(
        [],
        "PATH",
        "Raise an alert when a device contacts an address, a network or a name in this file."
        " Live, it is read again when it changes.",
        max_length=MAX_LISTS,
    )
    max_alerts_per_minute: int = setting(
        60,
        "N",
        "The cap on alerts of each severity. The rest wait, or are summed up.",
        ge=1,
        le=1_000_000,
    )
    user: Text | None = setting(
        None, "NAME", "When started as root to capture, become this user, with CAP_NET_RAW alone."
    )
    max_flows: int | None = setting(
        None,
        "N",
        f"Flows open at once: by default {DEFAULT_MAX_FLOWS} in replay, and {LIVE_MAX_FLOWS} live."
        " Each takes up to 750 bytes.",
        ge=16,
        le=1 << 24,
    )
    batch_size: int | None = setting(
        None,
        "N",
        f"Flows judged together: by default {REPLAY_BATCH_SIZE} in replay, {LIVE_BATCH_SIZE} live"
        f" or with a report, and {ROW_BATCH_SIZE} with a flow file. It changes speed and memory,"
        " never results.",
        ge=1,
        le=65_536,
    )
    threads: int | None = setting(
        None,
        "N",
        "With 2, flows are judged beside capture, which saves time and costs CPU. By default, if"
        " there are two cores, in live capture and with a flow file.",
        ge=1,
        le=2,
    )
    ring_mib: int | None = setting(
        None,
        "N",
        f"Size of each interface's capture ring: by default {RING_MIB}, or {WHOLE_PACKETS_RING_MIB}"
        " with keep_packets.",
        ge=1,
        le=2048,
    )

    _file: str | None = None

    @model_validator(mode="after")
    def _one_kind_of_input(self) -> Self:
        if self.iface and self.pcap:
            raise ValueError("give interfaces or capture files, not both")
        if self.nats and (self.iface or self.pcap):
            raise ValueError(
                "nats is a hub's setting, and a hub captures nothing; a sensor has publish"
            )
        for name in ("iface", "pcap"):
            if len(set(getattr(self, name))) < len(getattr(self, name)):
                raise ValueError(f"{name}: the same one is given twice")
        for name in ("flow_labels", "report"):
            if self.iface and getattr(self, name):
                raise ValueError(f"{name} is for capture files, not for interfaces")
        if self.flow_labels and not self.flows:
            raise ValueError("flow_labels needs a flow file: give --flows PATH")
        if self.flow_labels and (self.state or self.publish):
            raise ValueError("flow_labels reads each capture on its own, so it keeps no state")
        if self.flow_names and not self.names:
            raise ValueError("flow_names needs names")
        if self.flow_verdicts and self.model == NO_MODEL:
            raise ValueError("flow_verdicts needs a model")
        return self

    def read_from(self, path: str | None) -> Self:
        """Note the file that these settings came from, so that no output lands on it."""
        self._file = path
        return self

    @property
    def settings_file(self) -> str | None:
        return self._file

    def without_outputs(self) -> Self:
        nowhere = {"alerts": os.devnull, "metrics": "off", "notify": list[str]()}
        unset = "syslog", "flows", "user", "leads", "state", "report", "flow_labels", "publish"
        return self.model_copy(update=nowhere | dict.fromkeys(unset) | {"keep_packets": False})

    @property
    def sensor_name(self) -> str:
        return (
            self.sensor
            or re.sub(r"[^A-Za-z0-9_-]", "_", os.uname().nodename.partition(".")[0])[:63]
        )

    @property
    def is_hub(self) -> bool:
        return bool(self.nats)

    @property
    def alerts_give_way(self) -> bool:
        """Whether standard output is left to the flows or the report, as it is without a model."""
        is_wanted = self.flows in STANDARD_OUTPUTS or self.report in STANDARD_OUTPUTS
        return self.model == NO_MODEL and self.alerts == "-" and is_wanted

    @property
    def opens_tunnels(self) -> bool:
        return not self.iface if self.tunnels is None else self.tunnels

    @property
    def flow_capacity(self) -> int:
        return self.max_flows or (LIVE_MAX_FLOWS if self.iface else DEFAULT_MAX_FLOWS)

    @property
    def flows_in_a_batch(self) -> int:
        usual = LIVE_BATCH_SIZE if self.iface or self.report else REPLAY_BATCH_SIZE
        return self.batch_size or (ROW_BATCH_SIZE if self.flows else usual)

    @property
    def ring_bytes(self) -> int:
        return (self.ring_mib or (WHOLE_PACKETS_RING_MIB if self.keep_packets else RING_MIB)) << 20

    @property
    def thread_count(self) -> int:
        is_worthwhile = self.iface or self.flows
        return self.threads or (min(usable_cores(), 2) if is_worthwhile else 1)

    @property
    def metrics_endpoint(self) -> Endpoint | None:
        usual = HUB_METRICS if self.is_hub else DEFAULT_METRICS if self.iface else "off"
        chosen = self.metrics or _endpoint(usual)
        return None if chosen == "off" else chosen
