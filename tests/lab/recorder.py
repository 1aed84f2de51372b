"""Captures that are complete, or an error."""

import re
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from tests.lab.namespace import Namespace
from tests.lab.process import Process

_BUFFER_KIB = 64 * 1024
_COUNTS = re.compile(
    r"(\d+) packets? captured,\s(\d+) packets? received by filter,\s(\d+) packets? dropped by"
)


class _Counts(NamedTuple):
    captured: int
    received: int
    dropped: int


@contextmanager
def record(
    node: Namespace, interface: str, path: str | Path, *, snap_length: int = 262_144
) -> Iterator[Path]:
    """Write to a pcap file every frame that passes `interface` during the `with` block."""
    tcpdump = node.start(
        *("tcpdump", "-n", "-Z", "root", "-i", interface),
        *("-s", snap_length, "-B", _BUFFER_KIB, "-w", path),
    )
    try:
        tcpdump.wait_for(lambda: "listening on" in tcpdump.stderr, "it to listen")
        yield Path(path)
        _drain(tcpdump)
    finally:
        status = tcpdump.stop()
    if status != 0:
        raise tcpdump.failure(f"exit status {status}")


def _drain(tcpdump: Process) -> None:
    """Wait for the last frames: tcpdump abandons those still in the kernel's ring when it stops."""
    at_end = _ask_for_counts(tcpdump)
    if at_end.dropped:
        raise tcpdump.failure(f"{at_end.dropped} packets were dropped")
    tcpdump.wait_for(
        lambda: _ask_for_counts(tcpdump).captured >= at_end.received, "the last packets"
    )


def _ask_for_counts(tcpdump: Process) -> _Counts:
    def reports() -> list[tuple[str, ...]]:
        return _COUNTS.findall(tcpdump.stderr)

    earlier = len(reports())
    tcpdump.send_signal(signal.SIGUSR1)
    tcpdump.wait_for(lambda: len(reports()) > earlier, "its packet counts")
    return _Counts(*map(int, reports()[-1]))
