"""Reads a sensor's message. A sensor may be hostile, so all that a view relies on is checked."""

import math
import re
from ipaddress import ip_network
from typing import Literal, get_args

from pydantic import TypeAdapter, ValidationError

from nidsd.daemon.config.rules import SENSOR_NAME, protocol_number
from nidsd.daemon.findings.eve import microseconds_in
from nidsd.daemon.findings.record import Record
from nidsd.daemon.monitoring.metrics import SEVERITIES
from nidsd.daemon.outputs.publish import messages
from nidsd.features.units import DAY

Refusal = Literal["oversized", "invalid", "unknown_type"]
REFUSALS = get_args(Refusal)
MAX_CLASS = 200
MAX_COUNT = 1 << 48  # so that the sum of all sensors' fits the state

_MESSAGE: TypeAdapter[messages.Message] = TypeAdapter(messages.Message)
_SENSOR = re.compile(messages.SUBJECT.format(f"({SENSOR_NAME})").replace(".", r"\."))
_ID = re.compile("[0-9a-f]{12}")


def read(subject: str, payload: bytes) -> tuple[str, messages.Message] | Refusal:
    """The sensor's name is the subject's, which the server has checked, whatever a record says."""
    if len(payload) > messages.MAX_BYTES:
        return "oversized"
    if not (sensor := _SENSOR.fullmatch(subject)):
        return "invalid"
    try:
        message = _MESSAGE.validate_json(payload)
        if isinstance(message, messages.Finding):
            message.record.host = sensor[1]
            _check(message.record)
    except ValidationError as error:
        is_newer = error.errors()[0]["type"] == "union_tag_invalid"
        return "unknown_type" if is_newer else "invalid"
    except ValueError:
        return "invalid"
    return sensor[1], message


def _check(record: Record) -> None:
    """Raises ValueError. Addresses are left in their usual form."""
    own, evidence = record.nidsd, record.nidsd.evidence
    record.src_ip, record.dest_ip = map(messages.usual_address, (record.src_ip, record.dest_ip))
    own.sensors = own.suspect = None  # which only a hub may set
    protocol_number(record.proto)
    for network in filter(None, (evidence.src_network, evidence.dest_network)):
        ip_network(network)
    for device in filter(None, (own.src_device, own.dest_device)):
        device.id = messages.usual_device_id(device.id)
    times = map(microseconds_in, (record.timestamp, evidence.first_seen, evidence.last_seen))
    counts = [evidence.flows, evidence.accepted, evidence.refused, evidence.packets, evidence.bytes]
    counts += evidence.sources, evidence.targets, evidence.ports
    ports = [record.dest_port or 0, *(top.port for top in evidence.top_ports)]
    check_ins = [number for pair in evidence.check_ins or () for number in pair]
    numbers = [
        own.score,
        *(number for one in evidence.inputs for number in (one.value, one.weight)),
    ]
    if not (
        _ID.fullmatch(own.incident_id)
        and 0 < len(own.attack) <= MAX_CLASS
        and record.event_type != "withheld"
        and record.alert.severity in SEVERITIES
        and (own.rank is not None) == (record.event_type == "lead")
        and 0 <= (own.rank or 0) <= 1
        and min(times) >= -DAY  # a clock that starts at 1970 may look back an hour
        and all(0 <= count < MAX_COUNT for count in (*counts, *check_ins))
        and all(0 <= port <= 65535 for port in ports)
        and all(map(math.isfinite, numbers))
    ):
        raise ValueError("a field is out of its range")
