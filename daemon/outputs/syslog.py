"""Alert records as syslog messages, on the local socket that the journal also listens to."""

import errno
import os
import socket
from contextlib import suppress

from nidsd.daemon.findings.record import Record, line_of
from nidsd.daemon.outputs.destination import Lines

FACILITY_DAEMON = 3
LEVELS = {1: 2, 2: 4, 3: 5}  # an alert's severity to syslog's: critical, warning, notice
INFORMATIONAL = 6


def message_of(record: Record) -> Lines:
    is_news = record.event_type != "incident"
    level = LEVELS[record.alert.severity] if is_news else INFORMATIONAL
    return Lines(
        b"<%d>nidsd[%d]: %s" % (FACILITY_DAEMON << 3 | level, os.getpid(), line_of(record))
    )


def connect(path: str, kind: socket.SocketKind = socket.SOCK_DGRAM) -> socket.socket:
    """A connection to a socket of either kind. As for syslog(3), only trying tells which."""
    connection = socket.socket(socket.AF_UNIX, kind)
    try:
        connection.connect(path)
    except OSError as error:
        connection.close()
        if error.errno == errno.EPROTOTYPE and kind == socket.SOCK_DGRAM:
            return connect(path, socket.SOCK_STREAM)
        raise
    return connection


class Syslog:
    """A destination for one message at a time. It connects again when its reader restarts."""

    def __init__(self, path: str) -> None:
        self.name = path
        self.written = 0
        self._connection: socket.socket | None = None

    def write(self, message: Lines) -> None:
        if self._connection:
            with suppress(OSError):
                return _send(self._connection, message)
            self.close()
        self._connection = connect(self.name)
        _send(self._connection, message)

    def free_space(self) -> None:
        return None

    def reopen(self) -> None:
        self.close()

    def close(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None


def _send(connection: socket.socket, message: Lines) -> None:
    """On a stream, the newline is what ends a message."""
    is_stream = connection.type == socket.SOCK_STREAM
    connection.sendall(message.data if is_stream else message.data.rstrip())
