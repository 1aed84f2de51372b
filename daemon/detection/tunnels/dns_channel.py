"""One client's new names under one domain, counted by kind.

Each new name that a client asks for under a domain is of one kind, and its answer may change that:

    kind      is a name                                              and makes
    DATA      that is encoded; or whose answer is new and bulky      an alert
    HOST      that is encoded, and gets an address                   an alert, unless it is a CDN's
    PLAIN     of words or counters                                   a lead, in very great numbers
    EXCUSED   that a block list or a scanner of files would be       nothing
              asked; or that is an alias of a host
"""

import cython
from cython.cimports.libc.math import exp
from cython.cimports.libc.stdint import int64_t, uint32_t
from cython.cimports.nidsd.daemon.detection.tunnels.dns_channel import (
    DATA,
    EXCUSED,
    FEW_ADDRESSES,
    HOST,
    KINDS,
    MAX_RECENT,
    PLAIN,
    Asked,
)
from cython.cimports.nidsd.daemon.detection.tunnels.dns_names import Shape
from cython.cimports.nidsd.daemon.inventory.lookups import Answer, Question
from cython.cimports.nidsd.features.flows.senders import OWNER, has

from nidsd.features.units import HOUR

MEMORY = cython.declare(cython.double, HOUR)  # in which a count decays by a factor of e
BULKY_ANSWER = 100  # bytes; a tunnel's download fills its answers
BRIEF_ANSWER = 40  # bytes; a reputation service's verdict is no longer
LONGEST_VERDICT_NAME = 128  # letters; such a service is asked by a hash, and a tunnel by far more
PLAIN_PER_ENCODED = cython.declare(cython.double, 25)  # names, as a lead's are to an alert's
A, TXT = 1, 16
# Address, name server, start of authority, pointer, DS, signature and service bindings.
CARRY_NO_DATA = {A, 28, 2, 6, 12, 43, 46, 64, 65}
UNUSED_TYPES = {10, *range(65280, 65535)}  # NULL, and the private ones


@cython.final
@cython.cclass
class Channel:
    """The counts. `names` and `sizes` are by kind, and decay."""

    def __init__(self, now: int) -> None:
        self.start = self.last = now
        self.latest: Question = None
        self.answer_count = self.address_count = self.last_encoded = 0
        self.gives_verdicts = False

    def find(self, question: Question) -> cython.pointer[Asked]:
        """NULL if its name is not among the recent ones."""
        count: cython.int = min(self.questions, cython.cast(cython.int, MAX_RECENT))
        at: cython.int = index_of(question.server.hash, self.recent, count)
        return cython.address(self.asked[at]) if at < count else cython.NULL

    def take_question(self, question: Question, shape: Shape, now: int64_t) -> None:
        left: cython.double = exp((self.last - now) / MEMORY)
        kind: cython.int
        for kind in range(KINDS):
            self.names[kind] *= left
            self.sizes[kind] *= left
        self.recent[self.questions % MAX_RECENT] = question.server.hash
        asked: cython.pointer[Asked] = cython.address(self.asked[self.questions % MAX_RECENT])
        asked.is_encoded, asked.is_reference = shape.is_encoded, shape.is_reference
        asked.size = shape.size
        asked.kind = EXCUSED if asked.is_reference else DATA if asked.is_encoded else PLAIN
        # A hash that stays the same from name to name is a session's, and no file's.
        if asked.kind == DATA and (
            self.gives_verdicts or (shape.is_hash and shape.encoded != self.last_encoded)
        ):
            asked.kind = EXCUSED
        self.count(asked, 1)
        self.choose_example(question)
        self.last_encoded, self.last = shape.encoded, now
        self.questions += 1
        self.sent += shape.size

    def choose_example(self, question: Question) -> None:
        """The latest, but one from its sender's own address before one from another's."""
        is_own: cython.bint = self.latest is not None and has(self.latest.sighting.mac[0], OWNER)
        if has(question.sighting.mac[0], OWNER) or not is_own:
            self.latest = question

    def take_answer(self, answer: Answer, size: cython.int, asked: cython.pointer[Asked]) -> None:
        """`size` is the subdomain's."""
        self.count(asked, -1)
        asked.kind = self.kind_of_answer(answer, size, asked)
        if asked.kind == DATA and not answer.has_addresses:
            asked.size += answer.data_size
        self.count(asked, 1)
        self.answered += 1
        self.received += answer.data_size
        if self.answer_count < MAX_RECENT:
            self.answer_count = add_to(answer.data_hash, self.answers, self.answer_count)
        has_ipv4: cython.bint = answer.has_addresses and answer.question.type == A
        if has_ipv4 and self.address_count <= FEW_ADDRESSES:
            self.address_count = add_to(answer.least_address, self.addresses, self.address_count)

    def kind_of_answer(
        self, answer: Answer, size: cython.int, asked: cython.pointer[Asked]
    ) -> cython.int:
        if asked.is_reference:
            return EXCUSED
        is_short: cython.bint = size <= LONGEST_VERDICT_NAME
        if answer.leads_nowhere and is_short:
            self.gives_verdicts = True
            return EXCUSED
        if answer.has_addresses:
            return EXCUSED if answer.is_alias else HOST if asked.is_encoded else PLAIN
        kind, count = answer.question.type, self.answer_count
        is_new: cython.bint = index_of(answer.data_hash, self.answers, count) == count
        if not answer.data_size or kind in CARRY_NO_DATA:
            return asked.kind
        if kind == TXT and answer.data_size <= BRIEF_ANSWER and is_short and not is_new:
            return EXCUSED
        is_bulky = is_new and answer.data_size >= BULKY_ANSWER
        return DATA if asked.is_encoded or is_bulky or kind in UNUSED_TYPES else asked.kind

    def count(self, asked: cython.pointer[Asked], sign: cython.int) -> cython.void:
        self.names[asked.kind] += sign
        self.sizes[asked.kind] += sign * cython.cast(cython.double, asked.size)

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


@cython.cfunc
@cython.exceptval(check=False)
def index_of(value: uint32_t, values: cython.pointer[uint32_t], count: cython.int) -> cython.int:
    """`count` if it is not among them."""
    at: cython.int = 0
    while at < count and values[at] != value:
        at += 1
    return at


@cython.cfunc
@cython.exceptval(check=False)
def add_to(value: uint32_t, values: cython.pointer[uint32_t], count: cython.int) -> cython.int:
    """To a set that has room for it. Returns how many that then has."""
    values[count] = value
    return count + (index_of(value, values, count) == count)
