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

from nidsd.daemon.config.schema import Config
from nidsd.daemon.detection.detector import Behaviour, Detector, evidence_of
from nidsd.daemon.detection.tunnels.dns_channel import FEW_ADDRESSES
from nidsd.daemon.detection.tunnels.dns_names import shape_of
from nidsd.daemon.findings.detection import Details, Evidence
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
MAX_CHANNELS = 8192
MAX_PASSING = 16_384  # names that a resolver may be about to pass on
PASSING = 10 * SECOND  # in which it does so, with its retries
ENDINGS = 4  # of a name, which a resolver that minimises its questions asks for first


class DnsTunnels(Detector):
    """The detector of `tunnel` in DNS."""

    def __init__(self, config: Config, seed: int = 0) -> None:
        super().__init__(config, seed)
        self._channels: dict[int, Any] = {}
        self._passing: dict[str, tuple[int, int]] = {}

    def on_question(self, question: Question) -> None:
        subdomain = subdomain_of(question)
        if not subdomain or question.domain.endswith(".arpa"):
            return
        channel: Channel = self._channels.get(question.channel)
        if channel is not None and subdomain in channel.recent:  # of another type, or address
            channel.choose_example(question)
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
        for _ in range(min(name.count("."), ENDINGS) if is_encoded else 0):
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
        detection = self.open_under(channel.latest.channel)
        if not detection or detection.is_lead:
            channel.is_due = True
            self.tracker.at(
                self.share, self.inventory.now + SETTLING, partial(self._judge, channel)
            )

    def _judge(self, channel: Channel, now: int) -> None:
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
        is_cdn = (
            bool(channel.latest.domain and is_visited) or len(channel.addresses) > FEW_ADDRESSES
        )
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
        gaps = QUIET_GAPS * (channel.last - channel.start) // channel.questions
        quiet, evidence = (
            min(max(LEAST_QUIET, gaps), MOST_QUIET),
            partial(_evidence, channel, doubt),
        )
        server = question.name, question.domain or None
        self.open(Behaviour(question.channel, "tunnel", evidence, quiet, bool(doubt), server))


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
        Details("dns", summary, doubt, LEAD_RANK if doubt else 1),
        (channel.start, channel.last),
        flows=channel.questions,
        packets=channel.questions,
        sent=channel.sent,
        answered=min(channel.answered, channel.questions),
    )
