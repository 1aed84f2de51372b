"""Finds DNS that carries data: many new names under one domain that hold it, or fetch it.

Each new name that a client asks for under a domain is of one kind, and its answer may change that:

    kind      is a name                                              and makes
    DATA      that is encoded; or whose answer is new and bulky      an alert
    HOST      that is encoded, and gets an address                   an alert, unless it is a CDN's
    PLAIN     of words or counters                                   a lead, in very great numbers
    EXCUSED   that a block list or a scanner of files would be       nothing
              asked; or that is an alias of a host

A CDN is known by clients connecting to the domain, or by its many addresses.
"""

import math
from collections.abc import Hashable
from dataclasses import dataclass, field
from enum import IntEnum
from functools import partial

from nidsd.daemon.detection.behaviour.dns_names import Shape, shape_of
from nidsd.daemon.detection.behaviour.follower import Follower, evidence_of
from nidsd.daemon.detection.events import Account, Evidence
from nidsd.daemon.detection.wording import counted, duration, size
from nidsd.daemon.inventory.listener import Answer, Question
from nidsd.features.addresses import Address
from nidsd.features.units import HOUR, MINUTE, SECOND

MEMORY = HOUR
LEAST_NAMES, LEAST_BYTES = 40, 1800  # of data, for an alert
LEAST_PLAIN_NAMES = 1000  # for a lead
SETTLING = 3 * SECOND  # before a verdict, for the answers and the connections that they lead to
QUIET = 10 * MINUTE
MAX_CHANNELS = 8192
MAX_RECENT = 64  # names of a channel that await their answers; and its distinct answers
MAX_PASSING = 16_384  # names that a resolver may be about to pass on
PASSING = 10 * SECOND
BULKY_ANSWER, BRIEF_ANSWER = 100, 40  # bytes
LONGEST_VERDICT_NAME = 128
FEW_ADDRESSES = 3
A, TXT = 1, 16
# Address, name server, start of authority, pointer, DS, signature and service bindings.
CARRY_NO_DATA = {A, 28, 2, 6, 12, 43, 46, 64, 65}
UNUSED_TYPES = {10, *range(65280, 65535)}  # NULL, and the private ones


class Kind(IntEnum):
    """What a name is taken for."""

    EXCUSED = 0
    PLAIN = 1
    HOST = 2
    DATA = 3


@dataclass
class Asked:
    """A recent name of a channel, and how it has been counted."""

    kind: Kind
    shape: Shape
    size: int


@dataclass(eq=False)
class Channel:
    """One client's new names under one domain. `names` and `sizes` are by kind, and fade."""

    latest: Question
    start: int
    last: int
    names: list[float] = field(default_factory=lambda: [0.0] * len(Kind))
    sizes: list[float] = field(default_factory=lambda: [0.0] * len(Kind))
    recent: dict[str, Asked] = field(default_factory=dict)
    answers: set[Hashable] = field(default_factory=set)
    addresses: set[Address] = field(default_factory=set)
    last_encoded: str = ""
    gives_verdicts: bool = False  # its server has answered with a loopback address
    is_due: bool = False
    questions: int = 0
    answered: int = 0
    sent: int = 0
    received: int = 0

    def fade(self, now: int) -> None:
        left = math.exp((self.last - now) / MEMORY)
        self.names, self.sizes = [n * left for n in self.names], [n * left for n in self.sizes]
        self.last = now

    def count(self, asked: Asked, sign: int) -> None:
        self.names[asked.kind] += sign
        self.sizes[asked.kind] += sign * asked.size

    def carries_data(self, *kinds: Kind) -> bool:
        names, data = (sum(counts[kind] for kind in kinds) for counts in (self.names, self.sizes))
        return names >= max(LEAST_NAMES, self.names[Kind.EXCUSED]) and data >= LEAST_BYTES


class DnsTunnels(Follower):
    """The detector of `tunnel` in DNS."""

    attack, can_alert = "tunnel", True

    def __init__(self) -> None:
        super().__init__()
        self._channels: dict[Hashable, Channel] = {}
        self._passing: dict[str, tuple[Address, int]] = {}

    def on_question(self, question: Question) -> None:
        subdomain, now = _subdomain(question), self.inventory.now
        if not subdomain or question.domain.endswith(".arpa"):
            return
        key = question.flow.client, question.domain
        channel = self._channels.get(key)
        if channel and subdomain in channel.recent:  # the same name, of another type
            return
        shape = shape_of(subdomain)
        if self._is_passed_on(question, shape):
            return
        channel = channel or self._add(key, Channel(question, now, now))
        channel.fade(now)
        asked = Asked(_kind_of_question(channel, shape), shape, len(subdomain))
        channel.count(asked, 1)
        channel.recent[subdomain] = asked
        if len(channel.recent) > MAX_RECENT:
            del channel.recent[next(iter(channel.recent))]
        channel.latest, channel.last_encoded = question, shape.encoded
        channel.questions += 1
        channel.sent += len(subdomain)
        self._watch(key, channel)

    def on_answer(self, answer: Answer) -> None:
        key = answer.question.flow.client, answer.question.domain
        channel = self._channels.get(key)
        if not channel or not (asked := channel.recent.get(_subdomain(answer.question))):
            return
        channel.count(asked, -1)
        asked.kind = _kind_of_answer(channel, asked, answer)
        if asked.kind is Kind.DATA and not answer.addresses:
            asked.size += answer.data_size
        channel.count(asked, 1)
        channel.answered += 1
        channel.received += answer.data_size
        if len(channel.answers) < MAX_RECENT:
            channel.answers.add(answer.data_hash)
        if (
            answer.addresses
            and len(channel.addresses) <= FEW_ADDRESSES
            and answer.question.type == A
        ):
            channel.addresses.add(min(answer.addresses, key=int))
        self._watch(key, channel)

    def _is_passed_on(self, question: Question, shape: Shape) -> bool:
        """By a resolver, or through NAT. A resolver may ask for the name's endings first."""
        client, now, name = question.flow.client, self.inventory.now, question.name
        asker, time = self._passing.get(name.removeprefix("_."), (client, now))
        if asker != client and now - time < PASSING:
            return True
        if len(self._passing) >= MAX_PASSING:
            self._passing = dict(list(self._passing.items())[MAX_PASSING // 2 :])
        labels = name.split(".", 4 if shape.encoded else 0)
        for at in range(len(labels)):
            self._passing[".".join(labels[at:])] = client, now
        return False

    def _add(self, key: Hashable, channel: Channel) -> Channel:
        if len(self._channels) >= MAX_CHANNELS:
            ranked = sorted(self._channels.items(), key=lambda item: self._weight(item[1]))
            self._channels = dict(ranked[MAX_CHANNELS // 2 :])
        self._channels[key] = channel
        return channel

    def _weight(self, channel: Channel) -> float:
        names = sum(channel.names[Kind.HOST :]) + channel.names[Kind.PLAIN] / 25
        return names * math.exp((channel.last - self.inventory.now) / MEMORY)

    def _watch(self, key: Hashable, channel: Channel) -> None:
        if channel.is_due or sum(channel.names[Kind.PLAIN :]) < LEAST_NAMES:
            return
        incident = self.open_as(key)
        if not incident or incident.is_lead:
            channel.is_due = True
            self.later(SETTLING, partial(self._judge, key, channel))

    def _judge(self, key: Hashable, channel: Channel) -> None:
        channel.is_due, flow = False, channel.latest.flow
        is_visited = channel.latest.domain in self.inventory.peers.by_server
        is_cdn = (
            bool(channel.latest.domain and is_visited) or len(channel.addresses) > FEW_ADDRESSES
        )
        is_tunnel = channel.carries_data(Kind.DATA, *[Kind.HOST] * (not is_cdn))
        inside = self.inventory.devices.is_inside
        if is_tunnel and (inside(flow.client) or not inside(flow.server)):
            self._tell(key, channel, "")
        elif self.open_as(key):
            return
        elif is_tunnel:
            self._tell(
                key, channel, "it comes from outside, where a flood of random names does too"
            )
        elif sum(channel.names[Kind.PLAIN :]) >= LEAST_PLAIN_NAMES and not is_visited:
            self._tell(key, channel, "the names look like a crawler's or a monitor's as well")

    def _tell(self, key: Hashable, channel: Channel, doubt: str) -> None:
        question = channel.latest
        names = self.inventory.names_of(question.flow)
        names = names._replace(server_name=question.name, domain=question.domain or None)
        quiet = min(max(QUIET, 10 * (channel.last - channel.start) // channel.questions), 6 * HOUR)
        self.open(key, partial(_evidence, channel, doubt), quiet, is_lead=bool(doubt), names=names)


def _subdomain(question: Question) -> str:
    return question.name.removesuffix(question.domain).removesuffix(".")


def _kind_of_question(channel: Channel, shape: Shape) -> Kind:
    if shape.is_reference:
        return Kind.EXCUSED
    if not shape.encoded:
        return Kind.PLAIN
    # A hash that stays the same from name to name is a session's, and no file's.
    is_of_a_file = shape.is_hash and shape.encoded != channel.last_encoded
    return Kind.EXCUSED if is_of_a_file or channel.gives_verdicts else Kind.DATA


def _kind_of_answer(channel: Channel, asked: Asked, answer: Answer) -> Kind:
    kind, is_new = answer.question.type, answer.data_hash not in channel.answers
    is_short = len(_subdomain(answer.question)) <= LONGEST_VERDICT_NAME
    if asked.shape.is_reference:
        return Kind.EXCUSED
    if answer.addresses:
        if all(address.is_loopback for address in answer.addresses) and is_short:
            channel.gives_verdicts = True
            return Kind.EXCUSED
        return Kind.EXCUSED if answer.is_alias else Kind.HOST if asked.shape.encoded else Kind.PLAIN
    if not answer.data_size or kind in CARRY_NO_DATA:
        return asked.kind
    if kind == TXT and answer.data_size <= BRIEF_ANSWER and is_short and not is_new:
        return Kind.EXCUSED
    is_bulky = is_new and answer.data_size >= BULKY_ANSWER
    return Kind.DATA if asked.shape.encoded or is_bulky or kind in UNUSED_TYPES else asked.kind


def _evidence(channel: Channel, doubt: str) -> Evidence:
    domain = channel.latest.domain or "no registered domain"
    summary = (
        f"{counted(channel.questions, 'new name')} under {domain}"
        f" in {duration((channel.last - channel.start) / 1e6)}, with {size(channel.sent)} in the"
        f" names and {size(channel.received)} in the answers"
    )
    return evidence_of(
        channel.latest.flow,
        Account("dns", summary, doubt, 0.6 if doubt else 1),
        (channel.start, channel.last),
        flows=channel.questions,
        packets=channel.questions,
        sent=channel.sent,
        answered=min(channel.answered, channel.questions),
    )
