"""The library's tables of devices and of DNS questions."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import pyarrow as pa

from nidsd.daemon.inventory.questions import Asked
from nidsd.daemon.inventory.records import Records
from nidsd.daemon.inventory.vendors import vendor_of

TIME = pa.timestamp("us", "UTC")
DEVICES = pa.schema(
    {
        "id": pa.string(),
        "label": pa.string(),
        "name": pa.string(),
        "mac": pa.string(),
        "vendor": pa.string(),
        "addresses": pa.list_(pa.string()),
        "first_seen": TIME,
        "last_seen": TIME,
        "sent": pa.int64(),
        "received": pa.int64(),
        "servers": pa.list_(pa.string()),
        "ports": pa.list_(pa.int64()),
    }
)
QUESTIONS = pa.schema(  # in the order of Asked's fields
    {
        "time": TIME,
        "client": pa.string(),
        "device": pa.string(),
        "resolver": pa.string(),
        "name": pa.string(),
        "domain": pa.string(),
        "type": pa.int64(),
        "outcome": pa.string(),
        "response_code": pa.int64(),
        "addresses": pa.list_(pa.string()),
        "tries": pa.int64(),
    }
)


def device_batch(records: Records) -> pa.RecordBatch:
    """The busiest first; and so are each one's servers, and the ports that it serves."""
    servers: defaultdict[str, Counter[str]] = defaultdict(Counter)
    ports: defaultdict[str, Counter[int]] = defaultdict(Counter)
    for peer in records.peers:
        if peer.server:
            servers[peer.device][peer.server] += peer.sent + peer.received
        else:
            ports[peer.device][peer.port] += peer.sent + peer.received
    rows = [
        {
            **one._asdict(),
            "vendor": vendor_of(one.mac),
            "servers": [server for server, _ in servers[one.id].most_common()],
            "ports": [port for port, _ in ports[one.id].most_common()],
        }
        for one in sorted(records.devices, key=lambda one: (-one.sent - one.received, one.id))
    ]
    return pa.RecordBatch.from_pylist(rows, DEVICES)


def question_batch(questions: Sequence[Asked]) -> pa.RecordBatch:
    """Of one question or more."""
    return pa.record_batch(list(zip(*questions, strict=True)), schema=QUESTIONS)
