"""Finds DNS that carries data: many new names under one domain that hold it, or fetch it.

dns_channel.py tells the kinds of name apart. A CDN is known by clients connecting to the domain,
or by its many addresses.
"""

from functools import partial
from itertools import islice
from typing import Any

import cython
from cython.cimports.libc.stdint import int64_t
from cython.cimports.nidsd.daemon.detection.tunnels.dns_channel import (
    DATA,
    EXCUSED,
    HOST,
    PLAIN,
    Channel,
)
from cython.cimports.nidsd.daemon.inventory.lookups import Answer, Question

from nidsd.daemon.detection.events import Account, Evidence
from nidsd.daemon.detection.follower import Follower, evidence_of
from nidsd.daemon.detection.tunnels.dns_channel import FEW_ADDRESSES
from nidsd.daemon.detection.tunnels.dns_names import shape_of
from nidsd.daemon.detection.wording import counted, duration, size
from nidsd.features.units import HOUR, MINUTE, SECOND

LEAST_NAMES, LEAST_BYTES = 40, 1800  # of data, for an alert
LEAST_PLAIN_NAMES = 1000  # for a lead
SETTLING = 3 * SECOND  # before a verdict, for the answers and the connections that they lead to
QUIET = 10 * MINUTE
MAX_CHANNELS = 8192
MAX_PASSING = 16_384  # names that a resolver may be about to pass on
PASSING = 10 * SECOND


class DnsTunnels(Follower):
    """The detector of `tunnel` in DNS."""

    attack, can_alert = "tunnel", True

    def __init__(self) -> None:
        super().__init__()
        self._channels: dict[int, Any] = {}
        self._passing: dict[str, tuple[int, int]] = {}

    def on_question(self, question: Question) -> None:
        subdomain = subdomain_of(question)
        if not subdomain or question.domain.endswith(".arpa"):
            return
        channel: Channel = self._channels.get(question.channel)
        if channel is not None and subdomain in channel.recent:  # the same name, of another type
            return
        shape, now = shape_of(subdomain), self.inventory.now
        if self._is_passed_on(question, bool(shape.encoded), now):
            return
        if channel is None:
            self._make_room(now)
            channel = self._channels[question.channel] = Channel(now)
        channel.take_question(question, subdomain, shape, now)
        self._watch(channel)

    def on_answer(self, answer: Answer) -> None:
        channel: Channel = self._channels.get(answer.question.channel)
        subdomain = subdomain_of(answer.question)
        if channel is not None and subdomain in channel.recent:
            channel.take_answer(answer, subdomain, channel.recent[subdomain])
            self._watch(channel)

    def _is_passed_on(self, question: Question, is_encoded: bool, now: int) -> bool:
        """By a resolver, or through NAT. A resolver may ask for the name's endings first."""
        name, own = question.name, (question.client, now)
        asker, time = self._passing.get(name.removeprefix("_."), own)
        if asker != own[0] and now - time < PASSING:
            return True
        if len(self._passing) >= MAX_PASSING:
            self._passing = dict(islice(self._passing.items(), MAX_PASSING // 2, None))
        self._passing[name] = own
        for _ in range(min(name.count("."), 4) if is_encoded else 0):
            name = name.partition(".")[2]
            self._passing[name] = own
        return False

    def _make_room(self, now: int64_t) -> None:
        if len(self._channels) >= MAX_CHANNELS:
            channels = self._channels.items()
            weights = {key: cython.cast(Channel, one).weight_at(now) for key, one in channels}
            kept = sorted(weights, key=weights.__getitem__)[MAX_CHANNELS // 2 :]
            self._channels = {key: self._channels[key] for key in kept}

    def _watch(self, channel: Channel) -> None:
        if channel.is_due or channel.names_from(PLAIN) < LEAST_NAMES:
            return
        incident = self.open_as(channel.latest.channel)
        if not incident or incident.is_lead:
            channel.is_due = True
            self.later(SETTLING, partial(self._judge, channel))

    def _judge(self, channel: Channel) -> None:
        channel.is_due, flow = False, channel.latest.flow
        is_visited = channel.latest.domain in self.inventory.peers.by_server
        is_cdn = (
            bool(channel.latest.domain and is_visited) or len(channel.addresses) > FEW_ADDRESSES
        )
        is_tunnel = carries_data(channel, DATA if is_cdn else HOST)
        inside = self.inventory.devices.is_inside
        if is_tunnel and (inside(flow.client) or not inside(flow.server)):
            self._tell(channel, "")
        elif self.open_as(channel.latest.channel):
            return
        elif is_tunnel:
            self._tell(channel, "it comes from outside, where a flood of random names does too")
        elif channel.names_from(PLAIN) >= LEAST_PLAIN_NAMES and not is_visited:
            self._tell(channel, "the names look like a crawler's or a monitor's as well")

    def _tell(self, channel: Channel, doubt: str) -> None:
        question: Question = channel.latest
        names = self.inventory.names_of(question.flow)
        names = names._replace(server_name=question.name, domain=question.domain or None)
        quiet = min(max(QUIET, 10 * (channel.last - channel.start) // channel.questions), 6 * HOUR)
        evidence = partial(_evidence, channel, doubt)
        self.open(question.channel, evidence, quiet, is_lead=bool(doubt), names=names)


@cython.cfunc
def subdomain_of(question: Question) -> str:
    return question.name.removesuffix(question.domain).removesuffix(".")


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
        Account("dns", summary, doubt, 0.6 if doubt else 1),
        (channel.start, channel.last),
        flows=channel.questions,
        packets=channel.questions,
        sent=channel.sent,
        answered=min(channel.answered, channel.questions),
    )
