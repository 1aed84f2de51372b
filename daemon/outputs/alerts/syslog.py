"""Alert records as syslog messages, on the local socket that the journal also listens to."""

import os
import socket

from nidsd.daemon.detection.events import IncidentEvent
from nidsd.daemon.outputs.destination import Lines

FACILITY_DAEMON = 3
LEVELS = {1: 2, 2: 4, 3: 5}  # an alert's severity to syslog's: critical, warning, notice
INFORMATIONAL = 6


def message_of(event: IncidentEvent, line: bytes) -> Lines:
    level = LEVELS[event.severity] if event.state in ("start", "withheld") else INFORMATIONAL
    return message_at(level, line)


def message_at(level: int, line: bytes) -> Lines:
    return Lines(b"<%d>nidsd[%d]: %s" % (FACILITY_DAEMON << 3 | level, os.getpid(), line))


class Syslog:
    """A destination for one message at a time. Each is addressed anew, so no restart matters."""

    def __init__(self, path: str) -> None:
        self.name = path
        self.written = 0
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)

    def write(self, message: Lines) -> None:
        self._socket.sendto(message.data.rstrip(), self.name)

    def free_space(self) -> None:
        return None

    def reopen(self) -> None:
        pass

    def close(self) -> None:
        self._socket.close()
