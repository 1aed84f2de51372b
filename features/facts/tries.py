# cython: legacy_implicit_noexcept=True
"""The facts of password guessing, web attacks and break-ins: one source's tries at one service.

An exchange is a turn of the client and the server's answer. A try is a whole connection, an answer
that a connection has had twice before, or an HTTP refusal. An answer of a new size takes one away.

Pollers and mail clients make tries too. The model tells them from attacks, by the inputs that `put`
writes: how requests and answers vary, and at what pace. How evenly they come is left out, since
the tools in a lab are steadier than real ones.
"""

import cython
from cython.cimports.libc.math import exp2f, fabsf, log2f
from cython.cimports.libc.stdint import int64_t, uint32_t, uint64_t
from cython.cimports.libc.stdlib import abs as distance
from cython.cimports.libc.string import memset
from cython.cimports.nidsd.features.facts import services, structs
from cython.cimports.nidsd.features.facts import tries as kept
from cython.cimports.nidsd.features.facts.structs import Endpoints, Facts, Thresholds, standing_of
from cython.cimports.nidsd.features.facts.trackers import Trackers, decay, quiet_time
from cython.cimports.nidsd.features.facts.tries import Channel, Exchange, Latest
from cython.cimports.nidsd.features.flows.exchanges import (
    KERBEROS_PORT,
    Exchanges,
    keeps_exchanges,
    size_of_turn,
)
from cython.cimports.nidsd.features.flows.snapshots import Snapshot
from cython.cimports.nidsd.features.flows.structs import Conversation, Flow
from cython.cimports.nidsd.features.names import notes
from cython.cimports.nidsd.features.native.primitives import SECOND, count_bits, scramble
from cython.cimports.nidsd.features.packets import batches

TRACKERS = 32_768
# These constants define the model's inputs, and are frozen. An alert's are in thresholds.py.
MEMORY = cython.declare(cython.float, 3 * 3600)  # seconds of decay, so that slow guessing adds up
BRIEF = cython.declare(cython.float, 600)  # the same on other ports, where devices check in alike
PACE_SECONDS = cython.declare(cython.float, 15)  # of decay, for the recent exchanges
KEPT_SECONDS = cython.declare(cython.float, 600)  # for each try, until a slow guesser's next
KEPT_AT_MOST = cython.declare(cython.float, 86_400)  # seconds in which a guesser may come back
HALF_A_TRY = cython.declare(cython.float, 0.5)  # for rounding, since tries decay at once
RUN_OF_TRIES = cython.declare(cython.float, 2.5)  # from which connections show what a failure is
MOSTLY_REPEATS = cython.declare(cython.int, 5)  # of 12 answers, as a try may take two exchanges
RDP_PORT = cython.declare(cython.int, 3389)
TICKET_BYTES = cython.declare(cython.int, 480)  # more than any refusal by Kerberos
PARTING_ANSWERS = cython.declare(cython.int, 3)  # the last of a connection; one is a refusal
ALIKE_BYTES = cython.declare(cython.int, 4)  # by which alike answers differ, and a sixteenth more
NEAR_BYTES = cython.declare(cython.int, 16)  # by which two passwords or paths mostly differ
AVERAGED_EXCHANGES = cython.declare(cython.float, 32)
AVERAGED_SESSIONS = cython.declare(cython.float, 8)
# Inputs stop at these.
MANY_TRIES = cython.declare(cython.float, 100)
MANY_EXCHANGES = cython.declare(cython.float, 300)
MANY_RECENT = cython.declare(cython.float, 1500)
MANY_SESSIONS = cython.declare(cython.float, 30)
MANY_SECONDS = cython.declare(cython.float, 600)
MANY_BYTES = cython.declare(cython.int, 256)
MANY_TURNS = cython.declare(cython.int, 60)


@cython.final
@cython.cclass
class Tries:
    """The exchanges of every source with every service."""

    def __init__(self, needs: Thresholds, frozen: Thresholds) -> None:
        self.trackers = Trackers(TRACKERS, cython.sizeof(Channel))
        self.needs, self.frozen = needs, frozen

    def count(
        self, snapshot: cython.pointer[Snapshot], ends: cython.pointer[Endpoints]
    ) -> cython.void:
        flow: cython.pointer[Flow] = cython.address(snapshot.flow)
        self.channel = cython.NULL
        if not keeps_exchanges(flow) or snapshot.solicited:
            return
        key: uint64_t = kept.channel_key(ends)
        channel = cython.cast(cython.pointer[Channel], self.trackers.claim(key, ends.now))
        self.channel, latest = channel, cython.address(self.latest)
        memory: cython.float = MEMORY if services.asks_for_password(ends.port) else BRIEF
        age(channel, ends.now, memory, self.frozen.LOGIN_TRIES - HALF_A_TRY)
        read_latest(latest, snapshot.exchanges, flow)
        if ends.port == RDP_PORT:  # its alike answers set up channels, and it takes one password
            latest.repeats = latest.new_repeats = 0
        novel: cython.int = add_exchanges(channel, latest, snapshot.exchanges)
        refused: cython.int = (
            snapshot.exchanges.statuses[cython.cast(cython.int, batches.DENIED)]
            + snapshot.exchanges.statuses[cython.cast(cython.int, batches.NOT_FOUND)]
        )
        # The kept exchanges stand for all the new ones.
        sampled: cython.int = max(latest.count - latest.first_new, 1)
        tries: cython.int = latest.new_repeats * latest.new // sampled
        # A connection counts at its end, or at once if nothing shows where it begins and ends.
        is_unbounded: cython.bint = not flow.conversation.handshake and flow.observed.turns < 2
        is_session: cython.bint = snapshot.final if flow.syn else is_unbounded
        if is_session:
            add_session(channel, flow)
            tries += 1
        tries = min(max(tries, refused), 0xFFFF)
        lost: cython.int = max(novel * latest.new // sampled - refused, 0)
        if ends.port == KERBEROS_PORT and flow.conversation.turn_bytes > TICKET_BYTES:
            tries, lost = 0, 1  # the refusal that every login begins with
        channel.tries = max(channel.tries - lost, 0)
        channel.is_in_a_run &= channel.tries >= HALF_A_TRY
        channel.tries += tries
        self.put_facts(snapshot, ends, tries)
        snapshot.tries.work *= 1 + (novel > 0)
        is_typical: cython.bint = is_session or latest.repeats >= MOSTLY_REPEATS
        # A new answer may be the one to the right password, so it shows nothing about failures.
        if is_typical and channel.tries >= RUN_OF_TRIES and not novel:
            add_failure(channel, latest)
        self.trackers.keep(channel, ends.now, min(KEPT_SECONDS * channel.tries, KEPT_AT_MOST))

    def put_facts(
        self, snapshot: cython.pointer[Snapshot], ends: cython.pointer[Endpoints], tries: cython.int
    ) -> cython.void:
        facts: cython.pointer[Facts] = cython.address(snapshot.tries)
        channel: cython.pointer[Channel] = self.channel
        facts.key, facts.is_home = scramble(ends.source + structs.LOGINS), ends.is_home
        is_login: cython.bint = services.asks_for_password(ends.port)
        # Kerberos refuses the first request of every login, so it takes more there too.
        is_rare: cython.bint = is_login and ends.port != KERBEROS_PORT
        is_rare |= snapshot.facts.pattern == structs.LOGINS  # as of SSH on another port
        needed: cython.float = self.needs.LOGIN_TRIES if is_rare else self.needs.OTHER_TRIES
        facts.pattern, facts.tries = structs.LOGINS, tries
        facts.gain = tries * self.needs.LOGIN_TRIES / needed
        facts.strength = channel.tries / (needed - HALF_A_TRY)
        is_web: cython.bint = services.service_at(ends.port).traits & services.WEB != 0
        is_web |= snapshot.flow.conversation.opening != notes.NO_OPENING
        facts.service = structs.LOGIN if is_login else structs.WEB if is_web else structs.UNKNOWN
        if facts.service == structs.UNKNOWN and not is_rare:
            facts.strength *= count_bits(channel.request_sizes) >= self.needs.PASSWORD_SIZES
        facts.standing = standing_of(facts.strength, self.needs.NEAR_SHARE)
        # Of a connection that has outlasted a flow, the login is no longer among the answers.
        is_later: cython.bint = not snapshot.flow.syn and snapshot.flow.conversation.handshake > 0
        is_later &= self.latest.repeats < MOSTLY_REPEATS
        sizes: cython.int = self.latest.sizes - (0 if is_later else channel.failed_sizes)
        size: cython.int = self.latest.largest - 2 * channel.failed_largest
        size *= channel.failed_largest < self.needs.WORK_BYTES  # else its server paints a screen
        has_gone_on: cython.bint = sizes >= self.needs.WORK_ANSWERS or size >= self.needs.WORK_BYTES
        # A site shows its public pages to those who have failed to log in, too.
        facts.work = channel.failed_sizes > 0 and has_gone_on and facts.service != structs.WEB

    def put_refusals(
        self, tries: cython.pointer[Facts], facts: cython.pointer[Facts]
    ) -> cython.void:
        """Make the tries facts by themselves, if a web server refuses nearly all and they vary."""
        if not tries.tries or count_bits(self.channel.request_sizes) < self.needs.REQUEST_SIZES:
            return
        denied: cython.float = self.channel.statuses[cython.cast(cython.int, batches.DENIED)]
        missing: cython.float = self.channel.statuses[cython.cast(cython.int, batches.NOT_FOUND)]
        if denied + missing >= self.needs.REFUSED_SHARE:
            facts[0] = tries[0]
            if missing > denied:
                structs.make_web_probes(facts, self.needs.PROBES_FACTOR, self.needs.NEAR_SHARE)

    def put(
        self, out: cython.pointer[cython.float], flow: cython.pointer[Flow]
    ) -> cython.pointer[cython.float]:
        """Write the columns in the order of `TRY_FEATURES`. Returns the place of the next."""
        port: cython.int = flow.tuple.port[1 - flow.client]
        out[0] = port == flow.tuple.port[flow.client] and port > 0
        out[1] = 0 < port < services.HIGH_PORTS
        channel: cython.pointer[Channel] = self.channel
        if not channel:
            memset(out + 2, 0, 26 * cython.sizeof(cython.float))
            return out + 28
        out[2] = flow.conversation.opening == notes.TLS_HELLO
        out[3] = flow.conversation.opening == notes.HTTP_POST
        out[4] = self.latest.sizes
        out[5] = self.latest.repeats
        out[6] = min(channel.tries, MANY_TRIES)
        out[7] = min(channel.exchanges, MANY_EXCHANGES)
        out[8] = min(channel.recent, MANY_RECENT)
        out[9] = min(channel.sessions, MANY_SESSIONS)
        out[10] = channel.gap
        out[11] = channel.turns
        out[12] = channel.slow_share
        out[13] = count_bits(channel.request_sizes)
        out[14] = count_bits(channel.answer_sizes)
        at: cython.int
        for at in range(kept.MEANS):
            out[15 + at] = (
                exp2f(channel.means[at]) if at >= kept.REQUEST_BITS else channel.means[at]
            )
        for at in range(1, batches.STATUSES):
            out[22 + at] = channel.statuses[at]
        return out + 28


@cython.cfunc
@cython.nogil
def age(
    channel: cython.pointer[Channel], now: int64_t, memory: cython.float, whole: cython.float
) -> cython.void:
    """Decay the counts. A run that reached `whole` tries is forgotten once it is over."""
    elapsed: int64_t = now - channel.time
    left: cython.float = decay(elapsed, memory)
    if channel.tries >= whole and elapsed > quiet_time(channel.time - channel.since, channel.tries):
        left = 0
    channel.tries *= left
    channel.exchanges *= left
    channel.sessions *= left
    channel.recent *= decay(elapsed, PACE_SECONDS)
    channel.time = now
    if channel.tries < HALF_A_TRY:
        channel.since = now
    if channel.exchanges < HALF_A_TRY:
        channel.request_sizes = channel.answer_sizes = 0


@cython.cfunc
@cython.nogil
def read_latest(
    latest: cython.pointer[Latest], exchanges: cython.pointer[Exchanges], flow: cython.pointer[Flow]
) -> cython.void:
    talk: cython.pointer[Conversation] = cython.address(flow.conversation)
    answers: cython.int = (talk.turns + talk.first_speaker) // 2
    earlier: cython.int = (flow.observed.turns + talk.first_speaker) // 2
    latest.count = min(answers, kept.LATEST)
    latest.new = min(answers, structs.MAX_TURNS // 2) - earlier
    latest.first_new = max(latest.count - max(latest.new, 0), 0)
    latest.largest = min(talk.turn_bytes, 0xFFFF)
    latest.sizes = latest.repeats = latest.new_repeats = 0
    is_long: cython.bint = answers > 2 * kept.LATEST  # its first two repeats are no longer kept
    at: cython.int
    other: cython.int
    for at in range(latest.count):
        turn: uint32_t = 2 * (answers - latest.count + at + 1) - talk.first_speaker
        request: cython.int = size_of_turn(exchanges, talk, turn - 1)
        answer: cython.int = size_of_turn(exchanges, talk, turn)
        latest.exchanges[at] = Exchange(request, answer)
        latest.largest = max(latest.largest, request, answer)
    for at in range(latest.count):
        repeats: cython.int = 0
        new_repeats: cython.int = 0
        is_first: cython.bint = True
        answer = latest.exchanges[at].answer
        for other in range(latest.count):
            is_alike: cython.bint = are_alike(answer, latest.exchanges[other].answer)
            is_alike &= latest.exchanges[other].answer != latest.exchanges[other].request  # an echo
            new_repeats += is_alike and other >= latest.first_new and (repeats > 1 or is_long)
            repeats += is_alike
            is_first &= other >= at or answer != latest.exchanges[other].answer
        latest.sizes += is_first
        # After its last refusal, a guesser only says goodbye.
        if at >= latest.count - PARTING_ANSWERS and repeats > max(latest.repeats, 2):
            latest.repeats, latest.new_repeats = repeats, new_repeats


@cython.cfunc
@cython.nogil
def add_exchanges(
    channel: cython.pointer[Channel],
    latest: cython.pointer[Latest],
    exchanges: cython.pointer[Exchanges],
) -> cython.int:
    """Returns how many of the kept ones have an answer of a new size."""
    if latest.new <= 0:
        return 0
    novel: cython.int = 0
    part: cython.float = cython.cast(cython.float, latest.new) / (latest.count - latest.first_new)
    at: cython.int
    for at in range(latest.first_new, latest.count):
        channel.exchanges += part
        weight: cython.float = 1 / min(channel.exchanges / part, AVERAGED_EXCHANGES)
        novel += not add_exchange(channel, latest.exchanges[at], weight)
    channel.recent += latest.new
    weight = min(latest.new / min(channel.exchanges, AVERAGED_EXCHANGES), 1)
    for at in range(batches.STATUSES):
        share: cython.float = min(cython.cast(cython.float, exchanges.statuses[at]) / latest.new, 1)
        channel.statuses[at] += (share - channel.statuses[at]) * weight
    return novel


@cython.cfunc
@cython.nogil
def add_exchange(
    channel: cython.pointer[Channel], new: Exchange, weight: cython.float
) -> cython.bint:
    """Compare it with the last one that had such an answer. Returns whether there is one."""
    old: cython.pointer[Exchange] = channel.remembered
    at: cython.int
    for at in range(1, kept.REMEMBERED):
        if distance(channel.remembered[at].answer - new.answer) < distance(old.answer - new.answer):
            old = channel.remembered + at
    is_alike: cython.bint = old.answer > 0 and are_alike(old.answer, new.answer)
    step: cython.int = new.request - old.request
    values = cython.declare(kept.Means)
    values[0] = new.answer == old.answer
    values[1] = is_alike
    values[2] = is_alike and step != 0 and step == new.answer - old.answer
    values[3] = is_alike and step == 0
    values[4] = is_alike and 0 < distance(step) <= NEAR_BYTES
    values[5] = min(distance(step), MANY_BYTES) * is_alike
    values[6] = log2f(1 + new.request)
    values[7] = log2f(1 + new.answer)
    for at in range(kept.MEANS):
        channel.means[at] += (values[at] - channel.means[at]) * weight
    channel.request_sizes |= cython.cast(uint64_t, is_alike) << new.request % 64
    channel.answer_sizes |= cython.cast(uint64_t, 1) << new.answer % 64
    if not is_alike:
        old = channel.remembered + channel.next_place
        channel.next_place = (channel.next_place + 1) % kept.REMEMBERED
    old[0] = new
    return is_alike


@cython.cfunc
@cython.nogil
def add_session(channel: cython.pointer[Channel], flow: cython.pointer[Flow]) -> cython.void:
    earlier: cython.float = min(channel.sessions, AVERAGED_SESSIONS - 1)
    if earlier > HALF_A_TRY:
        gap: cython.float = min(fabsf(flow.start - channel.last_start) / SECOND, MANY_SECONDS)
        channel.gap += (gap - channel.gap) / max(earlier, 1)
    channel.turns += (min(flow.conversation.turns, MANY_TURNS) - channel.turns) / (earlier + 1)
    is_slow: cython.bint = flow.conversation.slow_answers > 0
    channel.slow_share += (is_slow - channel.slow_share) / (earlier + 1)
    channel.sessions += 1
    channel.last_start = flow.start


@cython.cfunc
@cython.nogil
def add_failure(channel: cython.pointer[Channel], latest: cython.pointer[Latest]) -> cython.void:
    """The measures of one run's failures stand until the next run has one."""
    channel.failed_sizes = max(channel.failed_sizes * channel.is_in_a_run, latest.sizes)
    channel.failed_largest = max(channel.failed_largest * channel.is_in_a_run, latest.largest)
    channel.is_in_a_run = True


@cython.cfunc
@cython.inline
@cython.nogil
def are_alike(one: cython.int, other: cython.int) -> cython.bint:
    return distance(one - other) <= ALIKE_BYTES + one // 16
