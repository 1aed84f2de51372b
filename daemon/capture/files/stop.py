"""The request to stop reading."""

import os


class Stop:
    """A flag that can also be waited on, with `select`."""

    def __init__(self) -> None:
        self.requested = False
        self._readable, self._writable = os.pipe()

    def __del__(self) -> None:
        os.close(self._readable)
        os.close(self._writable)

    def fileno(self) -> int:
        return self._readable

    def request(self) -> None:
        self.requested = True
        os.write(self._writable, b"!")
