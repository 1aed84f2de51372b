"""Finds DNS that carries data: many new names under one domain that hold it, or fetch it.

dns_channel.py tells the kinds of name apart. A CDN is known by clients connecting to the domain,
or by its many addresses.
"""

from functools import partial
from itertools import islice
from typing import Any

import cython
from cython.cimports.libc.stdint import int64_t, uint64_t
from cython.cimports.libc.string import strchr
from cython.cimports.nidsd.daemon.detection.tunnels.dns_channel import (
    DATA,
    EXCUSED,
    FEW_ADDRESSES,
    HOST,
    PLAIN,
    Asked,
    Channel,
)
from cython.cimports.nidsd.daemon.detection.tunnels.dns_names import Shape, shape_of
from cython.cimports.nidsd.daemon.inventory.domains import Letters, hash_letters, letters_of
from cython.cimports.nidsd.daemon.inventory.lookups import Answer, Question
from cython.cimports.nidsd.daemon.inventory.recent import Recent
from cython.cimports.nidsd.daemon.inventory.shares import Eviction

from nidsd.daemon.config.schema import Config
from nidsd.daemon.detection.detector import Behaviour, Detector, evidence_of
from nidsd.daemon.findings.detection import Details, Evidence
from nidsd.daemon.inventory.server_names import USUAL_NAME_BYTES
from nidsd.daemon.wording import counted, duration, size
from nidsd.features.units import HOUR, MINUTE, SECOND

# New names that carry data, and their bytes, for an alert. A page's one-time names are fewer.
LEAST_NAMES, LEAST_BYTES = 40, 1800
LEAST_PLAIN_NAMES = 1000  # for a lead; a tunnel may spell its data in words
LEAD_RANK = 0.6
SETTLING = 3 * SECOND  # before a verdict, for the answers and the connections that they lead to
# It ends after so many of its mean gaps, within these limits, so a slow one is one incident.
QUIET_GAPS, LEAST_QUIET, MOST_QUIET = 10, 10 * MINUTE, 6 * HOUR
MAX_VISITS = 64  # to a domain, that are looked at
MAX_CHANNELS = 8192  # in 14 MB, which fewer with long names fill too
CHANNEL_BYTES = cython.declare(cython.int, 1500)  # with its latest question, but for the name
MAX_PASSING = 16_384  # hashes of names that a resolver may be about to pass on, in 2 MB
PASSING = cython.declare(int64_t, 10 * SECOND)  # in which it does so, with its retries
# Of a name, which a resolver that minimises its questions asks for first.
ENDINGS = cython.declare(cython.int, 4)
ASKER_BYTES = cython.declare(cython.int, 32)


@cython.final
@cython.no_gc
@cython.cclass
class Asker:
    """The client that has last asked for a name, and when."""

    client: uint64_t
    time: int64_t


class DnsTunnels(Detector):
    """The detector of `tunnel` in DNS."""

    def __init__(self, config: Config, seed: int = 0) -> None:
        super().__init__(config, seed)
        self._channels: dict[int, Any] = {}
        self._room = MAX_CHANNELS * (CHANNEL_BYTES + USUAL_NAME_BYTES)
        self._passing, self._seed = Recent(MAX_PASSING, ASKER_BYTES), seed

    def on_question(self, question: Question) -> None:
        size: cython.int = subdomain_size(question)
        if not size or question.domain.endswith(".arpa"):
            return
        channel: Channel = self._channels.get(question.channel)
        if channel is not None and channel.find(question):  # of another type, or address
            self._room += size_of(channel)
            channel.choose_example(question)
            self._room -= size_of(channel)
            return
        shape: Shape = shape_of(question.name, size)
        now: int64_t = self.inventory.now
        if is_passed_on(self._passing, self._seed, question, shape.is_encoded, now):
            return
        if channel is None:
            channel = self._channels[question.channel] = Channel(now)
        self._room += size_of(channel)
        channel.take_question(question, shape, now)
        self._room -= size_of(channel)
        self._watch(channel)
        if self._room < 0:
            self._evict(now)

    def on_answer(self, answer: Answer) -> None:
        channel: Channel = self._channels.get(answer.question.channel)
        if channel is None:
            return
        asked: cython.pointer[Asked] = channel.find(answer.question)
        if asked:
            channel.take_answer(answer, subdomain_size(answer.question), asked)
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
        if channel.is_due or channel.names_from(PLAIN) < LEAST_NAMES:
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
        # One other device's visit is not enough, or any host could excuse another's tunnel.
        visitors = {
            one.device
            for one in islice(
                self.inventory.peers.by_server.get(channel.latest.domain, ()), MAX_VISITS
            )
        }
        client = self.inventory.devices.sender_device(flow.client, flow.sender)
        is_visited = client in visitors or len(visitors) > (client is not None)
        is_cdn = bool(channel.latest.domain and is_visited) or channel.address_count > FEW_ADDRESSES
        is_tunnel = carries_data(channel, DATA if is_cdn else HOST)
        if is_tunnel and (flow.is_from_inside or not flow.is_to_inside):
            self._report(channel, "")
        elif self.open_under(channel.latest.channel):
            return
        elif is_tunnel:
            self._report(channel, "it comes from outside, where a flood of random names does too")
        elif channel.names_from(PLAIN) >= LEAST_PLAIN_NAMES and not is_visited:
            self._report(channel, "the names look like a crawler's or a monitor's as well")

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
def size_of(channel: Channel) -> cython.int:
    return 0 if channel.latest is None else CHANNEL_BYTES + channel.latest.server.size


@cython.cfunc
def subdomain_size(question: Question) -> cython.int:
    """The letters before its domain, without the dot."""
    size: cython.int = len(question.name) - len(question.domain)
    return size - (size > 0 and question.name[size - 1] == ".")


@cython.cfunc
def is_passed_on(
    passing: Recent, seed: uint64_t, question: Question, is_encoded: cython.bint, now: int64_t
) -> cython.bint:
    """By a resolver, or through NAT. A resolver may ask for the name's endings first."""
    name: Letters = letters_of(question.name)
    end: Letters = name + len(question.name)
    key: uint64_t = hash_letters(seed, name, end - name)
    is_minimised: cython.bint = question.name.startswith("_.")
    asker: Asker = passing.get(
        hash_letters(seed, name + 2, end - name - 2) if is_minimised else key
    )
    if asker is not None and asker.client != question.client and now - asker.time < PASSING:
        return True
    asker = Asker.__new__(Asker)
    asker.client, asker.time = question.client, now
    passing.put_for(question.share, key, asker, ASKER_BYTES)
    for _ in range(ENDINGS if is_encoded else 0):
        name = strchr(name, ord("."))
        if not name:
            break
        name += 1
        passing.put_for(question.share, hash_letters(seed, name, end - name), asker, ASKER_BYTES)
    return False


@cython.cfunc
def carries_data(channel: Channel, least: cython.int) -> cython.bint:
    excused: cython.double = channel.names[cython.cast(cython.int, EXCUSED)]
    data: cython.double = 0
    kind: cython.int
    for kind in range(least, DATA + 1):
        data += channel.sizes[kind]
    return channel.names_from(least) >= max(LEAST_NAMES, excused) and data >= LEAST_BYTES


def _evidence(channel: Channel, doubt: str) -> Evidence:
    domain = channel.latest.domain or "no registered domain"
    summary = (
        f"{counted(channel.questions, 'new name')} under {domain}"
        f" in {duration((channel.last - channel.start) / 1e6)}, with {size(channel.sent)} in the"
        f" names and {size(channel.received)} in the answers"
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
