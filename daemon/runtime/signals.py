"""The signals that ask nidsd to stop."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager

from nidsd.daemon.capture.files.stop import Stop

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


class SignalStop(Stop):
    """A stop that a signal requests. The same signal once more acts as usual."""

    number = signal.SIGTERM

    def on_signal(self, number: int, frame: object) -> None:
        if number != signal.SIGHUP:  # a closing terminal sends that twice
            signal.signal(number, signal.SIG_DFL)
        self.number = signal.Signals(number)
        self.request()


@contextmanager
def stop_on_signals() -> Iterator[SignalStop]:
    """For a replay, which a hang-up ends too, unless it was started under nohup."""
    stop = SignalStop()
    hang_up = [] if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN else [signal.SIGHUP]
    handlers = {one: signal.signal(one, stop.on_signal) for one in (*STOP_SIGNALS, *hang_up)}
    try:
        yield stop
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
