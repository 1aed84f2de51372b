"""What is wrong with a live sensor, in words, from two snapshots of its counters."""

from collections.abc import Iterator

from nidsd.daemon.pipeline.stats import Stats
from nidsd.daemon.wording import counted

NOTABLE_DROPS = 0.01
UNPUBLISHED = "it cannot publish"  # which is past by the time that a hub could hear of it
UNWRITTEN = "its state cannot be written"


def problems_between(before: Stats, now: Stats) -> Iterator[str]:
    for name, interface in now.interfaces.items():
        earlier = before.interfaces.get(name, interface)
        dropped = interface.ring_drops - earlier.ring_drops
        share = dropped / max(dropped + interface.packets - earlier.packets, 1)
        if not interface.up:
            yield f"{name} is down or absent"
        elif not interface.packets:
            yield f"{name} has had no packet yet"
        elif share > NOTABLE_DROPS:
            yield f"{share:.0%} of the packets on {name} are being missed"
    if now.flows.evicted > before.flows.evicted:
        yield "the flow table is full"
    for name, output in now.outputs.items():
        earlier_output = before.outputs.get(name, output)
        if lost := output.lost_lines - earlier_output.lost_lines:
            yield f"{counted(lost, 'line')} of {name} lost lately"
        elif earlier_output.queued_bytes and output.written_lines == earlier_output.written_lines:
            yield f"{name} cannot be written"
    for name, service in now.notify.items():
        if service.is_failing:
            unsent = counted(service.waiting + service.given_up, "alert")
            yield f"notify {name} is failing, and {unsent} not sent"
    if now.state and not now.state.is_up:
        yield UNWRITTEN
    if now.publish and now.publish.fault:
        yield f"{UNPUBLISHED}: {now.publish.fault}"
