"""What came of one try to send a message.

Apprise returns only whether all went well. The rest is read from what it and urllib3 log: the
status of each HTTP answer, and the exception that is being handled. Their text may hold the URL, so
none of it is kept.
"""

import logging
import os
import smtplib
import socket
import ssl
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from enum import IntEnum, auto
from http.client import responses
from typing import NamedTuple

LIBRARIES = ("apprise", "urllib3", "requests", "requests_oauthlib", "oauthlib")
CONNECTING = {"connect", "create_connection", "starttls"}  # functions that send no message
# These are about the service or the account, and not about one message.
UNAVAILABLE_STATUSES = {401, 403, 404, 407, 408, 429}
GATEWAY_TIMEOUT = 504


class Result(IntEnum):
    """Of several failures in one try, the last in this order counts."""

    SENT = auto()
    REFUSED = auto()  # the service will not take this message
    UNREACHABLE = auto()  # nothing was sent
    UNAVAILABLE = auto()  # the service takes no message for now
    UNKNOWN = auto()  # it may have been delivered
    PARTIAL = auto()  # some recipients have it, and the others are refused for good


class Outcome(NamedTuple):
    """It is true if the message was sent. `cause` holds no part of the URL."""

    result: Result
    cause: str = ""

    def __bool__(self) -> bool:
        return self.result is Result.SENT


class Trace:
    """What the libraries logged during one try."""

    def __init__(self, recipients: int) -> None:
        self._has_several, self._is_delivered = recipients > 1, False
        self._failures: set[Outcome] = set()
        self._is_refused_for_good = True

    @contextmanager
    def recording(self) -> Iterator[None]:
        token = _trace.set(self)
        try:
            yield
        finally:
            _trace.reset(token)

    def note(self, record: logging.LogRecord) -> None:
        if record.name == "urllib3.connectionpool":
            match record.args:
                case (_, _, _, _, _, _, int(status), _):
                    self._note_status(status)
        elif record.name.startswith("apprise"):
            if record.levelno == logging.INFO and str(record.msg).startswith("Sent"):
                self._is_delivered = True
            elif isinstance(error := sys.exception(), OSError):
                self._failures.add(failure := _failure_of(error))
                self._is_refused_for_good &= failure.result is Result.REFUSED

    def failure(self) -> Outcome:
        result, cause = max(self._failures, default=(Result.UNKNOWN, "Apprise gives no cause"))
        if not self._is_delivered:
            return Outcome(result, cause)
        is_final = self._failures and self._is_refused_for_good
        return Outcome(
            Result.PARTIAL if is_final else Result.UNKNOWN, f"{cause}, for some of its recipients"
        )

    def _note_status(self, status: int) -> None:
        if status < 400:
            # With one recipient, a good answer before a failure was to a login or a look-up.
            self._is_delivered |= self._has_several and status < 300
            return
        result = Result.REFUSED
        if status >= 500 or status in UNAVAILABLE_STATUSES:
            result = Result.UNKNOWN if status == GATEWAY_TIMEOUT else Result.UNAVAILABLE
        self._failures.add(Outcome(result, f"HTTP {status} {responses.get(status, '')}".rstrip()))
        self._is_refused_for_good &= status < 500 and status not in (408, 429)


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if trace := _trace.get():
            trace.note(record)


_trace: ContextVar[Trace | None] = ContextVar("trace", default=None)


def divert_logs() -> None:
    """From now on, what the libraries log goes to the current trace, and nowhere else."""
    for library in map(logging.getLogger, LIBRARIES):
        library.handlers, library.propagate = [_Handler()], False
        library.setLevel(logging.DEBUG)


def _failure_of(error: BaseException) -> Outcome:
    if isinstance(error, smtplib.SMTPRecipientsRefused):
        return _smtp_failure(min(code for code, _ in error.recipients.values()), is_lasting=True)
    if isinstance(error, smtplib.SMTPResponseException):
        return _smtp_failure(error.smtp_code, isinstance(error, smtplib.SMTPDataError))
    chain = [error]
    while earlier := chain[-1].__cause__ or chain[-1].__context__:
        chain.append(earlier)
    frames = (frame for one in chain for frame, _ in traceback.walk_tb(one.__traceback__))
    if any(frame.f_code.co_name in CONNECTING for frame in frames):
        return Outcome(Result.UNREACHABLE, _cause_of(chain[-1]))
    is_late = isinstance(chain[-1], TimeoutError)
    return Outcome(Result.UNKNOWN if is_late else Result.UNAVAILABLE, _cause_of(chain[-1]))


def _smtp_failure(code: int, is_lasting: bool) -> Outcome:
    result = Result.REFUSED if is_lasting and code >= 500 else Result.UNAVAILABLE
    return Outcome(result, f"SMTP {code}")


def _cause_of(error: BaseException) -> str:
    if isinstance(error, TimeoutError):
        return "it did not answer in time"
    if isinstance(error, socket.gaierror):
        return "its name cannot be resolved"
    if isinstance(error, ssl.SSLError):
        return f"TLS failed ({getattr(error, 'reason', None) or type(error).__name__})"
    number = getattr(error, "errno", None)
    return os.strerror(number).lower() if isinstance(number, int) else type(error).__name__
