# cython: legacy_implicit_noexcept=True
"""The facts of a flood: a volume that could hurt, or handshakes and connections left hanging.

Each harmful flow adds to three loads: its source's on its target, the crowd's on that target, and
that on the target's prefix. Ordinary answered traffic adds nothing, so a bystander is in none.
A source that makes a good part of the crowd's load is an incident of its own, and is taken out
of the crowd's; likewise a target and its prefix. Clients that have shaken hands and those that
may be forged are two crowds.
"""

import cython
from cython.cimports.libc.stdint import int64_t, uint64_t
from cython.cimports.nidsd.features.context import predicates
from cython.cimports.nidsd.features.facts import services, structs
from cython.cimports.nidsd.features.facts.floods import (
    LEVELS,
    Harm,
    Load,
    pass_up,
    plain,
    split_off,
)
from cython.cimports.nidsd.features.facts.structs import ContextCounts, Endpoints, Facts, Thresholds
from cython.cimports.nidsd.features.facts.trackers import Trackers, decay
from cython.cimports.nidsd.features.flows.structs import OFFERED, Conversation, Flow
from cython.cimports.nidsd.features.native.primitives import SECOND, scramble
from cython.cimports.nidsd.features.packets import wire

TRACKERS = 65_536
# These constants define the model's inputs, and are frozen. An alert's are in thresholds.py.
MEMORY = cython.declare(cython.float, 5)  # seconds of decay, so that only a fast sender adds up
KEPT_SECONDS = cython.declare(cython.float, 20)  # by then, an ended flood's load has decayed
# Loads, of which 1 is a flood.
BREWING_LOAD = cython.declare(cython.float, 0.5)  # a flood is on its way; a lone scan has less
BACKGROUND_LOAD = cython.declare(cython.float, 0.25)  # the Internet's scanners leave less on a host
ENDED_LOAD = cython.declare(cython.float, 0.25)  # under it, a flooder is one of the crowd again
REFLECTOR_LOAD = cython.declare(cython.float, 0.1)  # at most, from a server heard in one direction
KEPT_LOAD = cython.declare(cython.double, 0.05)  # more than a forged source's one packet
STREAM_LOAD = cython.declare(cython.float, 0.01)  # of a stream that may be video: only a lead
# What one flow has sent since its last observation.
MANY_LOOSE = cython.declare(cython.float, 100)  # packets; more than pings or repeated ACKs
MANY_ONE_WAY = cython.declare(cython.float, 10)  # packets; more than a query and its retries
MANY_REQUESTS = cython.declare(cython.float, 20)  # requests; more than a browser's for a page
# One-way streams.
SMALL_PACKET = cython.declare(cython.int, 100)  # bytes; video's packets are larger
NOTABLE_STREAM_RATE = cython.declare(cython.float, 500)  # packets a second; a call sends fewer
STREAM_PACKETS = cython.declare(cython.float, 40_000)  # packets in slower streams that make a flood
# The connections of one source to one service.
STALLED_TIME = cython.declare(int64_t, 2 * SECOND)  # a real client has sent its request by then
REQUEST_BYTES = cython.declare(cython.int, 16_000)  # a client that has sent more is uploading
STALLED_OBSERVATIONS = cython.declare(cython.float, 10)  # make a flood, once enough are open
BOT_CONNECTIONS = cython.declare(cython.float, 5)  # open at once, as one bot of a slow crowd has
MANY_OPEN = cython.declare(cython.float, 100)  # open at once; more than a usual pool
ANSWERED_AND_HELD_FLOWS = cython.declare(cython.float, 75)  # beyond those make a flood
ALIKE_SHARE = cython.declare(cython.double, 0.8)  # of flows of one size; a browser's differ
BURST_SECONDS = cython.declare(cython.float, 2)  # over which `channel_burst` counts flows


@cython.final
@cython.cclass
class Floods:
    """The loads of every source, target and prefix, as shares of what `needs` calls a flood."""

    def __init__(self, needs: Thresholds) -> None:
        self.trackers = Trackers(TRACKERS, cython.sizeof(Load))
        self.needs = needs
        self.pair, self.keys = self.copies, self.own_keys  # type: ignore[attr-defined]
        self.crowd, self.prefix = self.pair + 1, self.pair + 2

    def count(
        self,
        flow: cython.pointer[Flow],
        ends: cython.pointer[Endpoints],
        context: cython.pointer[ContextCounts],
        facts: cython.pointer[Facts],
    ) -> cython.void:
        harm: Harm = harm_of(flow, ends, context, cython.address(self.needs))
        if harm.pattern:
            self.add(harm, flow, ends, facts)

    def count_fragments(
        self,
        flow: cython.pointer[Flow],
        ends: cython.pointer[Endpoints],
        facts: cython.pointer[Facts],
    ) -> cython.void:
        """Count fragments whose datagram had no beginning, so that they can be no stream."""
        packets: cython.float = flow.conversation.peer[0].loose - flow.observed.loose
        packets /= max(age_since(flow, ends) / MEMORY, 1)
        shared: cython.float = min(packets / self.needs.REFLECTED_PACKETS, REFLECTOR_LOAD)
        own: cython.float = packets / self.needs.LOOSE_PACKETS
        self.add(Harm(own, max(own, shared), structs.PACKETS, True), flow, ends, facts)

    def add(
        self,
        harm: Harm,
        flow: cython.pointer[Flow],
        ends: cython.pointer[Endpoints],
        facts: cython.pointer[Facts],
    ) -> cython.void:
        is_proven: cython.bint = predicates.is_proven(flow)
        self.read(self.pair, ends.source ^ ends.target, ends.now)
        self.read(self.crowd, scramble(ends.target + is_proven), ends.now)
        self.read(self.prefix, ends.prefix, ends.now)
        self.pair.load += harm.weight
        if not self.pair.is_own:
            self.add_to_crowd(harm, ends)
        self.add_to_prefix(harm, ends, is_proven)
        # A device that floods is named, however large a crowd another host forges beside it.
        is_named: cython.bint = ends.is_device and self.pair.load >= 1
        self.blame(self.pair if is_named else self.culprit(is_proven), harm, facts)
        if harm.pattern == structs.STREAM and harm.weight:
            facts.standing = max(facts.standing, structs.NEAR)
        self.write_back()

    def add_to_crowd(self, harm: Harm, ends: cython.pointer[Endpoints]) -> cython.void:
        """Add a source's harm to its crowd's, until the source is a flood of its own."""
        pass_up(self.pair, self.crowd, harm.shared / self.needs.CROWD_FACTOR, ends)
        peers: cython.float = self.crowd.from_home if ends.is_home else self.crowd.load
        if self.pair.load >= 1 and self.stands_out(self.pair, peers):
            split_off(self.pair, self.crowd, ends)
            split_off(self.crowd, self.prefix, ends)
            self.crowd.is_own = self.crowd.load >= 1

    def add_to_prefix(
        self, harm: Harm, ends: cython.pointer[Endpoints], is_proven: cython.bint
    ) -> cython.void:
        """Add an unproven crowd's harm to its prefix's, until the crowd is a flood of its own."""
        crowd, prefix, factor = self.crowd, self.prefix, self.needs.CROWD_FACTOR
        if not (self.pair.is_own or crowd.is_own or is_proven):
            counts: cython.bint = harm.is_volume or crowd.load >= BACKGROUND_LOAD
            pass_up(crowd, prefix, harm.shared / factor / factor * counts, ends)
        if crowd.load >= 1 and (prefix.load < BREWING_LOAD or self.stands_out(crowd, prefix.load)):
            split_off(crowd, prefix, ends)

    def culprit(self, is_proven: cython.bint) -> cython.pointer[Load]:
        """The load whose incident the observation belongs to."""
        pair, crowd, prefix = self.pair, self.crowd, self.prefix
        may_spread: cython.bint = not (pair.is_own or crowd.is_own or is_proven)
        if may_spread and prefix.load >= BREWING_LOAD and not self.stands_out(crowd, prefix.load):
            return prefix
        return pair if pair.is_own or self.stands_out(pair, crowd.load) else crowd

    def count_probe(
        self, ends: cython.pointer[Endpoints], facts: cython.pointer[Facts]
    ) -> cython.void:
        """Count a scanner's probe, since each bot of a flood that is spread out looks like one."""
        own, crowd, prefix, factor = self.pair, self.crowd, self.prefix, self.needs.CROWD_FACTOR
        self.read(own, ends.source ^ ends.prefix, ends.now)
        self.read(crowd, scramble(ends.target), ends.now)
        self.read(prefix, ends.prefix, ends.now)
        own.load += 1 / self.needs.UNANSWERED_FLOWS
        if not own.is_own:
            part: cython.float = 1 / self.needs.UNANSWERED_FLOWS / factor / factor
            pass_up(own, prefix, part, ends)
            crowd.load += part * factor
            crowd.from_home += part * factor * ends.is_home
            crowd.from_afar += part * factor * (not ends.is_from_link)
            crowd.passed_up += part
            peers: cython.float = max(prefix.load, crowd.load / factor)
            if ends.is_home:
                peers = max(prefix.from_home, crowd.from_home / factor)
            # Else one host could hide another's scan, in a flood from addresses that it has forged.
            afar: cython.float = max(prefix.from_afar, crowd.from_afar / factor)
            may_be_bot: cython.bint = (
                not ends.is_device if ends.is_from_link else afar >= BREWING_LOAD
            )
            if may_be_bot and not self.stands_out(own, peers) and peers >= BREWING_LOAD:
                # Bots that have flooded other hosts before are still this target's one crowd.
                is_focused: cython.bint = crowd.is_own or self.stands_out(crowd, prefix.load)
                harm: Harm = plain(1 / self.needs.UNANSWERED_FLOWS, structs.UNANSWERED)
                self.blame(crowd if is_focused else prefix, harm, facts)
            elif self.stands_out(own, peers) and own.load >= BREWING_LOAD:
                split_off(own, prefix, ends)
        self.write_back()
        own.load = crowd.load = 0  # of a probe, the model reads the prefix's load alone

    def stands_out(self, child: cython.pointer[Load], parent: cython.float) -> cython.bint:
        return child.passed_up >= self.needs.OWN_SHARE * parent

    def blame(
        self, load: cython.pointer[Load], harm: Harm, facts: cython.pointer[Facts]
    ) -> cython.void:
        facts.pattern, facts.by_target = harm.pattern, load != self.pair
        facts.key = self.keys[load - self.pair]
        factor: cython.float = self.needs.CROWD_FACTOR
        factor *= factor if load == self.prefix else 1
        facts.gain = harm.shared / factor if facts.by_target else harm.weight
        facts.strength = load.load
        facts.standing = structs.standing_of(load.load, self.needs.NEAR_SHARE)

    def read(self, copy: cython.pointer[Load], key: uint64_t, now: int64_t) -> cython.void:
        copy[0] = cython.cast(cython.pointer[Load], self.trackers.claim(key, now))[0]
        left: cython.float = decay(now - copy.time, MEMORY)
        copy.load *= left
        copy.from_home *= left
        copy.from_afar *= left
        copy.passed_up *= left
        copy.is_own &= copy.load >= ENDED_LOAD
        self.keys[copy - self.pair], copy.time = key, now

    def write_back(self) -> cython.void:
        at: cython.int
        for at in range(LEVELS):
            copy: cython.pointer[Load] = self.pair + at
            place: cython.p_void = self.trackers.claim(self.keys[at], copy.time)
            cython.cast(cython.pointer[Load], place)[0] = copy[0]
            if copy.load > KEPT_LOAD:
                self.trackers.keep(place, copy.time, KEPT_SECONDS)


@cython.cfunc
@cython.nogil
def harm_of(
    flow: cython.pointer[Flow],
    ends: cython.pointer[Endpoints],
    context: cython.pointer[ContextCounts],
    needs: cython.pointer[Thresholds],
) -> Harm:
    talk: cython.pointer[Conversation] = cython.address(flow.conversation)
    is_tcp: cython.bint = flow.tuple.protocol == wire.IP_TCP
    is_failed: cython.bint = predicates.has_failed(flow)
    packets: cython.float = talk.peer[0].loose - flow.observed.loose
    if is_tcp and not is_failed and (talk.turns or packets <= MANY_LOOSE):
        return harm_of_connection(flow, ends, context, needs)
    if is_tcp or predicates.is_icmp(flow):
        if packets > MANY_LOOSE:
            return plain(packets / needs.LOOSE_PACKETS, structs.PACKETS)
    elif is_failed and is_reflected(ends):
        size: cython.float = flow.sent[flow.client].bytes - flow.observed.bytes
        weight: cython.float = max(packets / needs.REFLECTED_PACKETS, size / needs.REFLECTED_BYTES)
        if packets / max(age_since(flow, ends), 1) < NOTABLE_STREAM_RATE:
            own: cython.float = ends.is_first / needs.UNANSWERED_FLOWS
            return Harm(own, min(weight, REFLECTOR_LOAD), structs.REFLECTED, True)
    if not is_tcp and is_failed and packets > MANY_ONE_WAY:
        return harm_of_stream(flow, packets / max(age_since(flow, ends), 1), packets, needs)
    if not ends.is_first:
        return plain(0, structs.NO_PATTERN)
    if not is_failed:
        return harm_of_request(context, needs.ANSWERED_FLOWS, needs.REQUEST_RATE)
    if predicates.begins_with_answer(flow):
        return plain(packets / needs.UNANSWERED_FLOWS, structs.REFLECTED)
    if (talk.handshake == OFFERED and not flow.client) or talk.bare_syn:
        return Harm(1 / needs.HALF_OPEN_FLOWS, 1 / needs.HALF_OPEN_FLOWS, structs.HALF_OPEN, False)
    is_refused: cython.bint = talk.peer[1].closed & wire.TCP_RST != 0 and talk.handshake > 0
    flood: cython.float = needs.REFUSED_FLOWS if is_refused else needs.UNANSWERED_FLOWS
    return plain(1 / flood, structs.UNANSWERED)


@cython.cfunc
@cython.nogil
def harm_of_connection(
    flow: cython.pointer[Flow],
    ends: cython.pointer[Endpoints],
    context: cython.pointer[ContextCounts],
    needs: cython.pointer[Thresholds],
) -> Harm:
    talk: cython.pointer[Conversation] = cython.address(flow.conversation)
    is_open: cython.bint = predicates.is_proven(flow) and not talk.closer
    is_unfinished: cython.bint = not talk.speaker and ends.now - flow.start > STALLED_TIME
    is_stalled: cython.bint = talk.window_shut or is_unfinished or not talk.peer[1].bytes
    is_stalled &= is_open and talk.peer[0].bytes <= REQUEST_BYTES
    if is_stalled and context.channel_open >= needs.HELD_CONNECTIONS:
        return plain(1 / STALLED_OBSERVATIONS, structs.HELD)
    if is_stalled and context.channel_open >= BOT_CONNECTIONS:
        return Harm(0, 1 / needs.HALF_OPEN_FLOWS, structs.HELD, False)
    is_web: cython.bint = services.service_at(ends.port).traits & services.WEB != 0
    requests: cython.float = (min(talk.turns, structs.MAX_TURNS) - flow.observed.turns) // 2
    if requests > MANY_REQUESTS and is_web:
        weight: cython.float = requests / needs.WEB_REQUESTS
        return plain(weight / max(age_since(flow, ends) / MEMORY, 1), structs.REQUESTS)
    if not ends.is_first or not flow.syn:
        return plain(0, structs.NO_PATTERN)
    if is_open and context.channel_open >= MANY_OPEN:
        return plain(1 / ANSWERED_AND_HELD_FLOWS, structs.REQUESTS)
    is_alike: cython.bint = is_web and context.channel_alike > ALIKE_SHARE
    flood: cython.float = needs.ALIKE_FLOWS if is_alike else needs.ANSWERED_FLOWS
    return harm_of_request(context, flood, needs.REQUEST_RATE)


@cython.cfunc
@cython.nogil
def harm_of_request(
    context: cython.pointer[ContextCounts], flood: cython.float, least_rate: cython.float
) -> Harm:
    """A crowd of clients that each ask now and then is a busy day."""
    if context.channel_burst < least_rate * BURST_SECONDS:
        return plain(0, structs.NO_PATTERN)
    return plain(1 / flood, structs.REQUESTS)


@cython.cfunc
@cython.nogil
def harm_of_stream(
    flow: cython.pointer[Flow],
    rate: cython.float,
    packets: cython.float,
    needs: cython.pointer[Thresholds],
) -> Harm:
    sent = flow.sent[flow.client]
    is_small: cython.bint = sent.bytes < SMALL_PACKET * cython.cast(uint64_t, sent.packets)
    if rate >= (needs.SMALL_STREAM_RATE if is_small else needs.LARGE_STREAM_RATE):
        return plain(1, structs.PACKETS)
    shared: cython.float = min(packets, rate * MEMORY) / STREAM_PACKETS
    return Harm(STREAM_LOAD * (rate >= NOTABLE_STREAM_RATE), shared, structs.STREAM, True)


@cython.cfunc
@cython.inline
@cython.nogil
def age_since(flow: cython.pointer[Flow], ends: cython.pointer[Endpoints]) -> cython.float:
    """Seconds since the flow's last observation."""
    return cython.cast(cython.float, ends.now - flow.start - flow.observed.time) / SECOND


@cython.cfunc
@cython.inline
@cython.nogil
def is_reflected(ends: cython.pointer[Endpoints]) -> cython.bint:
    """Whether a flow is from a service's port to another; discovery and time protocols use one."""
    traits: cython.int = services.service_at(ends.client_port).traits
    return traits & services.AMPLIFIES != 0 and ends.client_port != ends.port
