"""One client's new names under one domain, counted by kind.

Each new name that a client asks for under a domain is of one kind, and its answer may change that:

    kind      is a name                                              and makes
    DATA      that is encoded; or whose answer is new and bulky      an alert
    HOST      that is encoded, and gets an address                   an alert, unless it is a CDN's
    PLAIN     of words or counters                                   a lead, in very great numbers
    EXCUSED   that a block list or a scanner of files would be       nothing
              asked; or that is an alias of a host
"""

from typing import Any

import cython
from cython.cimports.libc.math import exp
from cython.cimports.libc.stdint import int64_t
from cython.cimports.nidsd.daemon.detection.tunnels.dns_channel import (
    DATA,
    EXCUSED,
    HOST,
    KINDS,
    PLAIN,
)
from cython.cimports.nidsd.daemon.inventory.lookups import Answer, Question
from cython.cimports.nidsd.features.flows.senders import OWNER, has

from nidsd.features.units import HOUR

MEMORY = cython.declare(cython.double, HOUR)  # in which a count decays by a factor of e
MAX_RECENT = cython.declare(cython.int, 64)  # names that await their answers; and distinct answers
BULKY_ANSWER = 100  # bytes; a tunnel's download fills its answers
BRIEF_ANSWER = 40  # bytes; a reputation service's verdict is no longer
LONGEST_VERDICT_NAME = 128  # letters; such a service is asked by a hash, and a tunnel by far more
FEW_ADDRESSES = 3  # that a tunnel's server answers with; a CDN has more
PLAIN_PER_ENCODED = cython.declare(cython.double, 25)  # names, as a lead's are to an alert's
A, TXT = 1, 16
# Address, name server, start of authority, pointer, DS, signature and service bindings.
CARRY_NO_DATA = {A, 28, 2, 6, 12, 43, 46, 64, 65}
UNUSED_TYPES = {10, *range(65280, 65535)}  # NULL, and the private ones


@cython.final
@cython.cclass
class Asked:
    """A recent name of a channel, and how it has been counted."""


@cython.final
@cython.cclass
class Channel:
    """The counts. `names` and `sizes` are by kind, and decay."""

    def __init__(self, now: int) -> None:
        self.start = self.last = now
        self.latest: Question = None
        self.recent: dict[str, Any] = {}
        self.answers: set[int] = set()
        self.addresses: set[int] = set()
        self.last_encoded, self.gives_verdicts = "", False

    def take_question(self, question: Question, subdomain: str, shape: Any, now: int64_t) -> None:
        left: cython.double = exp((self.last - now) / MEMORY)
        kind: cython.int
        for kind in range(KINDS):
            self.names[kind] *= left
            self.sizes[kind] *= left
        asked: Asked = Asked.__new__(Asked)
        encoded, asked.is_reference = shape
        asked.is_encoded, asked.size = bool(encoded), len(subdomain)
        asked.kind = EXCUSED if asked.is_reference else DATA if asked.is_encoded else PLAIN
        # A hash that stays the same from name to name is a session's, and no file's.
        if asked.kind == DATA and (
            self.gives_verdicts or (shape.is_hash and encoded != self.last_encoded)
        ):
            asked.kind = EXCUSED
        self.count(asked, 1)
        self.recent[subdomain] = asked
        if len(self.recent) > MAX_RECENT:
            del self.recent[next(iter(self.recent))]
        self.choose_example(question)
        self.last_encoded, self.last = encoded, now
        self.questions += 1
        self.sent += len(subdomain)

    def choose_example(self, question: Question) -> None:
        """The latest, but one from its sender's own address before one from another's."""
        is_own: cython.bint = self.latest is not None and has(self.latest.sighting.mac[0], OWNER)
        if has(question.sighting.mac[0], OWNER) or not is_own:
            self.latest = question

    def take_answer(self, answer: Answer, subdomain: str, asked: Asked) -> None:
        self.count(asked, -1)
        asked.kind = self.kind_of_answer(answer, subdomain, asked)
        if asked.kind == DATA and not answer.has_addresses:
            asked.size += answer.data_size
        self.count(asked, 1)
        self.answered += 1
        self.received += answer.data_size
        if len(self.answers) < MAX_RECENT:
            self.answers.add(answer.data_hash)
        has_ipv4: cython.bint = answer.has_addresses and answer.question.type == A
        if has_ipv4 and len(self.addresses) <= FEW_ADDRESSES:
            self.addresses.add(answer.least_address)

    def kind_of_answer(self, answer: Answer, subdomain: str, asked: Asked) -> cython.int:
        if asked.is_reference:
            return EXCUSED
        is_short: cython.bint = len(subdomain) <= LONGEST_VERDICT_NAME
        if answer.leads_nowhere and is_short:
            self.gives_verdicts = True
            return EXCUSED
        if answer.has_addresses:
            return EXCUSED if answer.is_alias else HOST if asked.is_encoded else PLAIN
        kind, is_new = answer.question.type, answer.data_hash not in self.answers
        if not answer.data_size or kind in CARRY_NO_DATA:
            return asked.kind
        if kind == TXT and answer.data_size <= BRIEF_ANSWER and is_short and not is_new:
            return EXCUSED
        is_bulky = is_new and answer.data_size >= BULKY_ANSWER
        return DATA if asked.is_encoded or is_bulky or kind in UNUSED_TYPES else asked.kind

    def count(self, asked: Asked, sign: cython.int) -> cython.void:
        self.names[asked.kind] += sign
        self.sizes[asked.kind] += sign * asked.size

    def names_from(self, least: cython.int) -> cython.double:
        """Of that kind, and those that say more."""
        total: cython.double = 0
        kind: cython.int
        for kind in range(least, KINDS):
            total += self.names[kind]
        return total

    def weight_at(self, now: int64_t) -> cython.double:
        """How much it is worth keeping."""
        plain: cython.double = self.names[cython.cast(cython.int, PLAIN)] / PLAIN_PER_ENCODED
        return (self.names_from(HOST) + plain) * exp((self.last - now) / MEMORY)
