"""The signals that ask nidsd to stop."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager

from nidsd.daemon.capture.files.stop import Stop

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


@contextmanager
def stop_on_signals() -> Iterator[Stop]:
    """Within the block, a first signal requests a stop. A second one acts as usual."""
    stop = Stop()

    def on_signal(number: int, frame: object) -> None:
        signal.signal(number, signal.SIG_DFL)
        stop.request()

    handlers = {number: signal.signal(number, on_signal) for number in STOP_SIGNALS}
    try:
        yield stop
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
