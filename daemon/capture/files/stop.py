"""The request to stop, as a flag and as something to wait on."""

import os
import signal
from typing import Self

SIGNALS = (signal.SIGINT, signal.SIGTERM)


class Stop:
    """Within its `with` block, SIGINT and SIGTERM request a stop. A second one acts as usual."""

    def __init__(self) -> None:
        self.requested = False
        self._readable, self._writable = os.pipe()

    def __enter__(self) -> Self:
        self._handlers = [signal.signal(number, self._on_signal) for number in SIGNALS]
        return self

    def __exit__(self, *exception: object) -> None:
        for number, handler in zip(SIGNALS, self._handlers, strict=True):
            signal.signal(number, handler)

    def __del__(self) -> None:
        os.close(self._readable)
        os.close(self._writable)

    def fileno(self) -> int:
        return self._readable

    def request(self) -> None:
        self.requested = True
        os.write(self._writable, b"!")

    def _on_signal(self, number: int, frame: object) -> None:
        signal.signal(number, signal.SIG_DFL)
        self.request()
