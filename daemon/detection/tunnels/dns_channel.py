"""The new information that passes between one client and one domain.

All of it counts as `information`. An ordinary look-up sends a key and gets a short record back,
and what that does not explain also counts as `data`. The allowances are in bytes for each name, so
a tunnel that keeps within them needs many names, and still shows as information.
"""

import cython
from cython.cimports.libc.math import exp
from cython.cimports.libc.stdint import int64_t, uint64_t
from cython.cimports.nidsd.daemon.detection.tunnels.dns_channel import ANSWERS
from cython.cimports.nidsd.daemon.detection.tunnels.dns_names import Shape, shape_of
from cython.cimports.nidsd.daemon.detection.tunnels.seen import is_new
from cython.cimports.nidsd.daemon.inventory.lookups import Answer, Question
from cython.cimports.nidsd.features.flows.senders import OWNER, has

from nidsd.features.units import HOUR, MINUTE, SECOND

MEMORY = cython.declare(cython.double, HOUR)  # in which a count decays by a factor of e
SHORT_MEMORY = cython.declare(cython.double, MINUTE)
SHORTEST_PAUSE = cython.declare(int64_t, SECOND // 5)  # between two bursts of names
# In bytes, of which a name has one for each new letter.
HOST_NAME = cython.declare(cython.int, 18)  # what an ordinary one has that is new
SHORTEST_PART = cython.declare(cython.int, 7)
LARGE = cython.declare(cython.int, 150)  # more than the coded look-ups of security products
KEY = cython.declare(cython.int, 64)  # the largest digest; twice as much if verdicts vary
VERDICT = cython.declare(cython.int, 40)  # in text
RECORD = cython.declare(cython.int, 128)  # that a digest or a host's name fetches
LONG_RECORD = cython.declare(cython.int, 512)  # that a reference fetches, such as a mail key
# A poll says little, but says it under a new name so that no cache can answer. It counts this much.
POLL = cython.declare(cython.int, 12)
POLL_FOR_ADDRESS = cython.declare(cython.int, 4)
A = cython.declare(cython.int, 1)
TXT = cython.declare(cython.int, 16)


@cython.final
@cython.cclass
class Channel:
    """The counts, and the pieces of names and the answers that are no longer new."""

    def __init__(self, now: int) -> None:
        self.start = self.last = self.carried = now
        self.latest: Question = None
        self.number = self.key_size = self.verdict = self.address = self.gap = 0
        self.names = self.information = self.carriers = self.data = self.lately = 0.0
        self.hosts = self.in_hosts = 0.0
        self.had_new_network = self.is_on_beat = False

    def take_question(self, question: Question, now: int64_t) -> None:
        left: cython.double = exp((self.last - now) / MEMORY)
        shape: Shape = shape_of(question, self.pieces)
        self.names = self.names * left + 1
        self.information = self.information * left + shape.new
        self.carriers, self.data = self.carriers * left, self.data * left
        self.hosts, self.in_hosts = self.hosts * left, self.in_hosts * left
        self.insistent *= left
        # The parts of a file are numbered, and the hashes of files or the names of hosts are not.
        is_part: cython.bint = shape.number == self.number + 1 and shape.new > SHORTEST_PART
        self.number, self.last = shape.number, now
        self.questions += 1
        self.sent += shape.new
        self.choose_example(question)
        question.allowance = LONG_RECORD if shape.is_reference else RECORD
        if shape.is_reference or (shape.is_digest and not is_part):
            return
        size: cython.int = (shape.new > HOST_NAME or is_part) * (shape.new - self.key_size)
        if asks_for_data(question):
            question.allowance = VERDICT if self.key_size > KEY else 0
            size = size if self.key_size > KEY else max(size, POLL)
        elif shape.has_id and not self.key_size:
            size = max(size, POLL_FOR_ADDRESS)
        if size > 0:
            self.carry(question, size)

    def choose_example(self, question: Question) -> cython.void:
        """The latest, but one from its sender's own address before one from another's."""
        is_own: cython.bint = self.latest is not None and has(self.latest.sighting.mac[0], OWNER)
        if has(question.sighting.mac[0], OWNER) or not is_own:
            self.latest = question

    def take_answer(self, answer: Answer, question: Question) -> cython.void:
        """`question` is the first for its name, which may have been for another type of record."""
        size: cython.int = answer.data_size
        is_news: cython.bint = size > 0 and is_new(self.answers, ANSWERS, answer.data_hash)
        is_brief: cython.bint = answer.question.type == TXT and 0 < size <= VERDICT
        self.answered += 1
        if answer.is_missing or answer.leads_nowhere or is_brief:
            self.take_verdict(answer, answer.leads_nowhere or (is_brief and not is_news))
        if answer.leads_nowhere:
            return
        self.information += size * is_news
        self.received += size * is_news
        if not answer.has_addresses:
            if is_news and answer.question.type == A and not answer.is_missing:  # a bare alias
                self.carry(question, max(size, POLL))
            elif is_news and size > question.allowance:
                self.carry(question, size)
            return
        # A domain's hosts are in a few networks, and data in addresses is in ever new ones.
        if is_news and self.had_new_network and not answer.is_alias:
            self.carry(question, max(size, POLL))
        elif question.carried and not question.is_host:
            question.is_host = True
            self.hosts += 1
            self.in_hosts += question.carried
        self.had_new_network = is_news
        if answer.is_alias or answer.question.type == A:
            self.moves += answer.is_alias or answer.least_address != self.address
            self.address = answer.least_address

    def take_verdict(self, answer: Answer, is_verdict: cython.bint) -> cython.void:
        """A domain that picks its answers from a few short ones is asked by keys, and was so."""
        verdict: uint64_t = (answer.least_address if answer.has_addresses else answer.data_hash) + 1
        varies: cython.bint = self.verdict not in (0, verdict)
        self.verdict = verdict
        more: cython.int = KEY * (1 + varies) * is_verdict - self.key_size
        if more > 0:
            self.key_size += more
            self.data = max(self.data - more * self.carriers, 0)

    def carry(self, question: Question, size: cython.int) -> cython.void:
        """Count data of a question, or of its answer."""
        if not question.carried:
            gap: int64_t = self.last - self.carried
            if gap >= SHORTEST_PAUSE:
                self.is_on_beat, self.gap = 4 * abs(gap - self.gap) <= gap, gap
            question.is_insistent = self.is_on_beat
            self.insistent += question.is_insistent
            self.carriers += 1
            self.lately = self.lately * exp(-gap / SHORT_MEMORY) + 1
            self.carried = self.last
        self.insistent += size > LARGE and not question.is_insistent
        question.is_insistent |= size > LARGE
        question.carried += size
        self.data += size

    def weight_at(self, now: int64_t) -> cython.double:
        """How much it is worth keeping."""
        return (self.data + self.information / 8) * exp((self.last - now) / MEMORY)


@cython.cfunc
@cython.exceptval(check=False)
def asks_for_data(question: Question) -> cython.bint:
    """And not for an address, name server, authority, pointer, DS, signature or service binding."""
    return question.type not in (1, 28, 2, 6, 12, 43, 46, 64, 65)
