"""Alert records as syslog messages, on the local socket that the journal also listens to."""

import json
import os
import socket

FACILITY_DAEMON = 3
LEVELS = {1: 2, 2: 4, 3: 5}  # an alert's severity to syslog's: critical, warning, notice
INFORMATIONAL = 6


class Syslog:
    """Each message is addressed anew, so a restart of the listener needs no reconnection."""

    def __init__(self, path: str) -> None:
        self.name = path
        self.written = 0
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)

    def write(self, lines: bytes) -> None:
        self.written = 0
        for line in lines.splitlines():
            record = json.loads(line)
            is_alert = record["event_type"] == "alert"
            level = LEVELS[record["alert"]["severity"]] if is_alert else INFORMATIONAL
            head = b"<%d>nidsd[%d]: " % (FACILITY_DAEMON << 3 | level, os.getpid())
            self._socket.sendto(head + line, self.name)
            self.written += len(line) + 1

    def free_space(self) -> None:
        return None

    def reopen(self) -> None:
        pass

    def close(self) -> None:
        self._socket.close()
