"""A hub under many simulated sensors, each with its own account and TLS connection, on loopback."""

import asyncio
import itertools
import json
import random
import time
from contextlib import AsyncExitStack
from pathlib import Path

import uvloop

from tests.daemon.hub.running import Hub, Server, query
from tests.daemon.hub.sites import household
from tests.lab.sensor import total

SENSORS, SECONDS = 500, 60
PACED = 2000  # records a second
AHEAD = 5000  # of the hub, at most, when flat out
LATE_SECONDS = 120


def records():
    """Half new incidents and leads, a quarter their updates, and a quarter devices."""
    chance, models = random.Random(1), household()
    findings, devices = ([m for m in models if m["type"] == kind] for kind in ("finding", "device"))
    for one in findings:
        one["record"]["nidsd"]["incident_id"] = "<id>"
    findings, devices = (
        [json.dumps(one | {"revision": 0} | more, separators=(",", ":")) for one in some]
        for some, more in ((findings, {}), (devices, {"id": "<id>"}))
    )
    for revision in itertools.count(1, 4):
        sensor, first, second = chance.randrange(SENSORS), *chance.sample(findings, 2)
        ids = [f"{chance.getrandbits(48):012x}" for _ in range(2)]
        batch = (first, ids[0]), (second, ids[1]), (first, ids[0])
        batch += ((chance.choice(devices), f"192.168.1.{chance.randrange(100)}"),)
        for step, (text, id) in enumerate(batch):
            text = text.replace('"revision":0', f'"revision":{revision + step}')
            yield sensor, text.replace("<id>", id).encode()


async def load(server, hub, names):
    """A row for each pace. Every message waits for its acknowledgement, as a sensor's does."""
    source, rows = records(), []
    async with AsyncExitStack() as stack:
        clients = [await stack.enter_async_context(server.connected(name)) for name in names]
        streams = [client.jetstream(timeout=30) for client in clients]

        async def send(count):
            batch = itertools.islice(source, count)
            await asyncio.gather(*(streams[n].publish(f"nidsd.{names[n]}", p) for n, p in batch))

        async def taken():
            return total(await asyncio.to_thread(hub.samples), "nidsd_hub_messages_total")

        for pace in PACED, None:
            before, began, sent, done = hub.samples(), time.monotonic(), 0, 0
            cpu, first = _cpu(server.process.pid), await taken()
            while (elapsed := time.monotonic() - began) < SECONDS:
                if pace:
                    await asyncio.sleep(max(sent / pace - elapsed, 0))
                elif sent - done > AHEAD:
                    await asyncio.sleep(0.2)
                    done = await taken() - first
                    continue
                await send(100)
                sent += 100
            while await taken() - first < sent and time.monotonic() - began < LATE_SECONDS:
                await asyncio.sleep(0.1)
            seconds = time.monotonic() - began
            rows.append(_row(pace, before, hub, seconds, _cpu(server.process.pid) - cpu))
    return rows


def _cpu(pid):
    return sum(map(int, Path(f"/proc/{pid}/stat").read_text().split()[13:15])) / 100


def _peak_megabytes(pid):
    return int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e6


def _row(pace, before, hub, seconds, server_cpu):
    after = hub.samples()

    def grown(name, **labels):
        return total(after, name, **labels) - total(before, name, **labels)

    stored, delay = grown("nidsd_hub_messages_total", result="stored"), "nidsd_hub_delay_seconds"
    assert stored == grown("nidsd_hub_messages_total")
    bounds = [one.labels["le"] for one in after if one.name == f"{delay}_bucket"]
    most = next(le for le in bounds if grown(f"{delay}_bucket", le=le) >= 0.99 * stored)
    return (
        f"| {f'{pace:,} a second' if pace else 'flat out'} | {stored / seconds:,.0f}"
        f" | {grown(f'{delay}_sum') / stored:.2f} | {most}"
        f" | {grown('process_cpu_seconds_total') / seconds:.2f} | {server_cpu / seconds:.2f} |"
    )


def run(folder):
    names = [f"site{number}" for number in range(SENSORS)]
    server = Server(folder, *names)
    try:
        hub = Hub(server, folder / "hub")
        try:
            rows = uvloop.run(load(server, hub, names))
            peaks = [_peak_megabytes(one.process.pid) for one in (hub, server)]
            size, displaced = map(hub.metric, ("nidsd_state_bytes", "nidsd_state_displaced_total"))
        finally:
            hub.process.kill()
    finally:
        server.process.kill()
    [(held,)] = query(hub.state, "SELECT count(*) FROM received")
    print(f"\nfleet: {SENSORS} sensors, {SECONDS} s at each pace\n")
    print("| offered | stored a second | mean delay s | 99% within s | hub's cores | server's |")
    print("| --- | ---: | ---: | ---: | ---: | ---: |", *rows, sep="\n")
    print(f"\nPeak MB: the hub {peaks[0]:.0f}, the server {peaks[1]:.0f}.")
    print(f"The state: {held:,} records in {size / 1e6:.0f} MB; {displaced:,.0f} displaced.")
