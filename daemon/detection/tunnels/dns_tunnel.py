"""Finds DNS that carries data, by how much is new, how it comes, and how familiar the domain is.

dns_channel.py does the counting. Data that comes fast, on a beat or in large pieces is an alert.
Slower data is a lead, and so is much information that look-ups may explain.
"""

from functools import partial
from itertools import islice
from typing import Any

import cython
from cython.cimports.libc.stdint import int64_t, uint64_t
from cython.cimports.libc.string import strchr
from cython.cimports.nidsd.daemon.detection.tunnels.dns_channel import Channel
from cython.cimports.nidsd.daemon.inventory.domains import Letters, hash_letters, letters_of
from cython.cimports.nidsd.daemon.inventory.lookups import Answer, Question
from cython.cimports.nidsd.daemon.inventory.recent import Recent
from cython.cimports.nidsd.daemon.inventory.shares import Eviction

from nidsd.daemon.config.schema import Config
from nidsd.daemon.detection.detector import Behaviour, Detector, evidence_of
from nidsd.daemon.findings.detection import Details, Evidence
from nidsd.daemon.inventory.server_names import USUAL_NAME_BYTES
from nidsd.daemon.wording import counted, duration, size
from nidsd.features.flow_key import FlowKey
from nidsd.features.units import HOUR, MINUTE, SECOND

# Names that carry data, and their bytes, for an alert. A page's one-time names are fewer.
LEAST_NAMES, LEAST_BYTES = 40, 1800
FAST = 30  # such names in a minute
# Bytes that are an alert however they come; and even if look-ups would explain them.
MOST_DATA, MOST_INFORMATION = 100_000, 1_000_000
# A lead needs so many names; or else some names, with these bytes, for longer than a page loads.
MANY_NAMES, MUCH_INFORMATION = 1000, 6000
SOME_NAMES = cython.declare(cython.int, 10)
LASTING = cython.declare(int64_t, 3 * MINUTE)
# The bytes that are allowed in a name that gets an address, at a CDN and for each visit.
CDN_NAME, VISITED_NAME = 48, 128
FEW_MOVES = 3  # of the address that a tunnel's server answers with
# A domain is familiar if so many other devices have each used it for so long. It then needs so
# many times as much.
FAMILIAR_DEVICES, FAMILIAR_AGE, FAMILIAR_FACTOR = 2, 3 * 24 * HOUR, 8
LEAD_RANK = 0.6
SETTLING = 3 * SECOND  # before a verdict, for the answers and the connections that they lead to
# It ends after so many of its mean gaps, within these limits, so a slow one is one incident.
QUIET_GAPS, LEAST_QUIET, MOST_QUIET = 10, 10 * MINUTE, 6 * HOUR
MAX_VISITS = 64  # to a domain, that are looked at
MAX_CHANNELS = 8192  # in 12 MB, which fewer with long names fill too
CHANNEL_BYTES = cython.declare(cython.int, 1250)  # with its latest question, but for the name
MAX_PASSING = 8192  # names that a resolver may be about to pass on, in 4 MB
PASSING = cython.declare(int64_t, 10 * SECOND)  # in which it does so, with its retries
ENDINGS = cython.declare(
    cython.int, 4
)  # of a name that has more letters than this before its domain:
LONGEST_SHARED_NAME = cython.declare(cython.int, 24)
QUESTION_BYTES = cython.declare(cython.int, 240)  # without its name


class DnsTunnels(Detector):
    """The detector of `tunnel` in DNS."""

    def __init__(self, config: Config, seed: int = 0) -> None:
        super().__init__(config, seed)
        self._channels: dict[int, Any] = {}
        self._room = MAX_CHANNELS * (CHANNEL_BYTES + USUAL_NAME_BYTES)
        self._passing, self._seed = Recent(MAX_PASSING, QUESTION_BYTES + USUAL_NAME_BYTES), seed

    def on_question(self, question: Question) -> None:
        if len(question.name) == len(question.domain) or question.domain.endswith(".in-addr.arpa"):
            return
        channel: Channel = self._channels.get(question.channel)
        now: int64_t = self.inventory.now
        self._room += size_of(channel)
        if first_asking(self._passing, self._seed, question) is None:
            if channel is None:
                channel = self._channels[question.channel] = Channel(now)
            question.is_counted = True
            channel.take_question(question, now)
            remember(self._passing, self._seed, question)
            self._watch(channel)
        elif channel is not None:
            channel.choose_example(question)
        self._room -= size_of(channel)
        if self._room < 0:
            self._evict(now)

    def on_answer(self, answer: Answer) -> None:
        first: Question = answer.question
        channel: Channel = self._channels.get(first.channel)
        if channel is not None and not first.is_counted:
            first = first_asking(self._passing, self._seed, first)
        if channel is not None and first is not None and first.channel == answer.question.channel:
            channel.take_answer(answer, first)
            self._watch(channel)

    def _evict(self, now: int64_t) -> None:
        """Half of them. Of a share, those that look the least like a tunnel go."""
        eviction: Eviction = Eviction(len(self._channels))
        channel: Channel
        for key, channel in self._channels.items():
            worth = cython.cast(uint64_t, max(channel.weight_at(now), 0) * 2.0**32)
            eviction.add(key, channel.latest.share, size_of(channel), worth)
        for key in (chosen := eviction.choose(eviction.total // 2)):
            self._room += size_of(self._channels.pop(key))
        self.inventory.servers.shares.discards["channels_full"] += len(chosen)

    def _watch(self, channel: Channel) -> None:
        is_lasting: cython.bint = channel.last - channel.start >= LASTING
        if channel.is_due or channel.names < (SOME_NAMES if is_lasting else LEAST_NAMES):
            return
        detection = self.open_under(channel.latest.channel)
        if not detection or detection.is_lead:
            channel.is_due = True
            judge = partial(self._judge, channel.latest.channel)
            self.tracker.at(self.share, self.inventory.now + SETTLING, judge)

    def _judge(self, key: int, now: int) -> None:
        """The timer has only the key, so that it keeps no evicted channel alive."""
        channel: Channel = self._channels.get(key)
        if channel is None or not channel.is_due:
            return
        channel.is_due, flow = False, channel.latest.flow
        visits, is_visited, is_familiar = self._use_of_domain(channel.latest.domain, flow)
        allowed = CDN_NAME * channel.hosts * (is_visited or channel.moves > FEW_MOVES)
        allowed += VISITED_NAME * min(visits, channel.hosts)
        factor = FAMILIAR_FACTOR if is_familiar else 1
        data = (channel.data - min(allowed, channel.in_hosts)) / factor
        is_many = channel.carriers >= LEAST_NAMES
        is_insistent = channel.lately >= FAST or 2 * channel.insistent >= channel.carriers
        is_sure = is_many and is_insistent and data >= LEAST_BYTES
        is_lasting = channel.last - channel.start >= LASTING
        is_much = channel.names >= factor * MANY_NAMES or (
            is_lasting and channel.information >= factor * MUCH_INFORMATION
        )
        if is_sure or data >= MOST_DATA or channel.information >= factor * MOST_INFORMATION:
            is_inbound = flow.is_to_inside and not flow.is_from_inside
            doubt = "it comes from outside, where a flood of random names does too" * is_inbound
        elif is_lasting and data >= LEAST_BYTES / (4 if is_many and is_insistent else 1):
            doubt = "it is as slow as the coded look-ups of security products"
        elif is_much and 2 * visits < channel.names:
            doubt = "the names look like a crawler's, a block list's or an antivirus's as well"
        else:
            return
        if not (doubt and self.open_under(key)):
            self._report(channel, doubt)

    def _use_of_domain(self, domain: str, flow: FlowKey) -> tuple[int, bool, bool]:
        """The client's contacts with it; whether it has visitors; and whether it is familiar.

        One other device is not enough, or any host could excuse another's tunnel. A domain may give
        a neighbour's or the resolver's address as its own, so contacts with those are no visits.
        """
        client = self.inventory.devices.sender_device(flow.client, flow.sender)
        known = list(islice(self.inventory.peers.by_server.get(domain or None, ()), MAX_VISITS))
        peers = [one for one in known if one.is_outside and one.port != 53]
        visits = sum([one.watched for one in peers if one.device is client])
        others = {one.device for one in peers} - {client}
        old = {one.device for one in known if one.last_active - one.first_active >= FAMILIAR_AGE}
        is_visited = visits > 0 or len(others) > (client is not None)
        return visits, is_visited, len(old - {client}) >= FAMILIAR_DEVICES

    def _report(self, channel: Channel, doubt: str) -> None:
        question: Question = channel.latest
        if not self.has_room(question.channel, question.share):
            return
        gaps = QUIET_GAPS * (channel.last - channel.start) // channel.questions
        quiet, evidence = (
            min(max(LEAST_QUIET, gaps), MOST_QUIET),
            partial(_evidence, channel, doubt),
        )
        server = question.name, question.domain or None
        self.open(Behaviour(question.channel, "tunnel", evidence, quiet, bool(doubt), server))


@cython.cfunc
def size_of(channel: Channel | None) -> cython.int:
    return 0 if channel is None else CHANNEL_BYTES + channel.latest.server.size


@cython.cfunc
def first_asking(passing: Recent, seed: uint64_t, question: Question) -> Question | None:
    """That which it repeats: for another type of record, as a resolver, or through NAT."""
    name: Letters = letters_of(question.name)
    skipped: cython.int = 2 * question.name.startswith("_.")  # by a resolver that minimises
    first: Question = passing.get(hash_letters(seed, name + skipped, len(question.name) - skipped))
    is_recent = first is not None and question.sighting.time - first.sighting.time < PASSING
    return first if is_recent else None


@cython.cfunc
def remember(passing: Recent, seed: uint64_t, question: Question) -> None:
    """With a long name's endings, which a resolver that minimises its questions asks for first."""
    name: Letters = letters_of(question.name)
    end: Letters = name + len(question.name)
    held: cython.int = QUESTION_BYTES + question.server.size
    for _ in range(1 + ENDINGS * (end - name - len(question.domain) > LONGEST_SHARED_NAME)):
        if end - name <= len(question.domain):
            break
        passing.put_for(question.share, hash_letters(seed, name, end - name), question, held)
        name = strchr(name, ord("."))
        name = name + 1 if name else end


def _evidence(channel: Channel, doubt: str) -> Evidence:
    domain = channel.latest.domain or "no registered domain"
    summary = (
        f"{counted(channel.questions, 'new name')} under {domain}"
        f" in {duration((channel.last - channel.start) / 1e6)}, with {size(channel.sent)} that"
        f" was new in the names and {size(channel.received)} in the answers"
    )
    return evidence_of(
        channel.latest.flow,
        Details("dns", summary, doubt, LEAD_RANK if doubt else 1),
        (channel.start, channel.last),
        flows=channel.questions,
        packets=channel.questions,
        sent=channel.sent,
        answered=min(channel.answered, channel.questions),
    )
