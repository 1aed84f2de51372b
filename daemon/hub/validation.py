"""Reads a sensor's message. A sensor may be hostile, so this checks more than its model."""

import re
from ipaddress import ip_network
from typing import Literal, get_args

from pydantic import TypeAdapter, ValidationError

from nidsd.daemon.config.rules import SENSOR_NAME, protocol_number
from nidsd.daemon.findings.record import Record, microseconds_in
from nidsd.daemon.outputs.publish import messages
from nidsd.features.units import DAY

Refusal = Literal["oversized", "invalid", "unknown_type"]
REFUSALS = get_args(Refusal)
MAX_COUNT = 1 << 48  # so that the sum of all sensors' fits the state

_MESSAGE: TypeAdapter[messages.Message] = TypeAdapter(messages.Message)
_SENSOR = re.compile(messages.SUBJECT.format(f"({SENSOR_NAME})").replace(".", r"\."))


def read(subject: str, payload: bytes) -> tuple[str, messages.Message] | Refusal:
    """The sensor's name is the subject's, which the server has checked, whatever a record says."""
    if len(payload) > messages.MAX_BYTES:
        return "oversized"
    if not (sensor := _SENSOR.fullmatch(subject)):
        return "invalid"
    try:
        message = _MESSAGE.validate_json(payload)
        if isinstance(message, messages.FindingMessage):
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
    counts += [
        int(number)
        for pair in [*(evidence.check_ins or ()), *(evidence.traffic or ())]
        for number in pair
    ]
    is_ranked_rightly = (own.rank is not None) == (record.event_type == "lead")
    if record.event_type == "withheld" or not is_ranked_rightly:
        raise ValueError("it is no incident and no lead")
    if min(times) < -DAY or max(counts) >= MAX_COUNT:  # at 1970, a 0.2.0 sensor looks back an hour
        raise ValueError("the state cannot hold a time or a count")
