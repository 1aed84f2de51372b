# cython: legacy_implicit_noexcept=True
"""The facts of password guessing: many small, alike sessions or turns, with no work after them.

A mail client or a cron job also logs in again and again, so a session is a try only with a sign
that it failed, or that it had another password. A session that does work takes tries away.
"""

import cython
from cython.cimports.libc.math import fabsf
from cython.cimports.libc.stdint import int64_t, uint64_t
from cython.cimports.libc.string import memcpy, memset
from cython.cimports.nidsd.features.facts import services, structs
from cython.cimports.nidsd.features.facts.logins import Logins
from cython.cimports.nidsd.features.facts.services import Service
from cython.cimports.nidsd.features.facts.structs import Endpoints, Facts, Thresholds, standing_of
from cython.cimports.nidsd.features.facts.trackers import Trackers, decay, quiet_time
from cython.cimports.nidsd.features.facts.tries import channel_key
from cython.cimports.nidsd.features.flows.structs import ESTABLISHED, Conversation, Flow, Peer
from cython.cimports.nidsd.features.native.primitives import SECOND, scramble
from cython.cimports.nidsd.features.packets import wire

TRACKERS = 32_768
# These constants define the model's inputs, and are frozen. An alert's are in thresholds.py.
MEMORY = cython.declare(cython.float, 3 * 3600)  # seconds of decay, so that slow guessing adds up
BRIEF = cython.declare(cython.float, 600)  # the same on other ports, where devices check in alike
KEPT_SECONDS = cython.declare(cython.float, 600)  # for each try, until a slow guesser's next
HALF_A_TRY = cython.declare(cython.float, 0.5)  # for rounding, since tries decay at once
WORK_TRIES = cython.declare(cython.float, 3)  # taken away by a session that does work
UNLIKE_TRIES = cython.declare(cython.float, 0.5)  # taken away by a small one of another size
# A session that only logs in.
SERVER_BYTES = cython.declare(cython.int, 12_000)  # from its server, with a chain of certificates
SETUP_BYTES = cython.declare(uint64_t, 24_000)  # from both ends, with keys and certificates
SETUP_TURNS = cython.declare(cython.int, 15)  # up to the answer to the first password
PARTING_TURNS = cython.declare(cython.int, 4)  # after the last refusal, to say goodbye
SERVER_CLOSED = cython.declare(cython.int, 2)  # as `Conversation.closer`
DATABASE_TURNS = cython.declare(cython.int, 3)  # a greeting, a password and its refusal
LEAST_ERROR_BYTES = cython.declare(cython.int, 15)  # a refusal is longer than a bare "OK"
MOST_ERROR_BYTES = cython.declare(cython.int, 200)  # and is one line of text
# Sessions that are compared with each other.
ALIKE_BYTES = cython.declare(cython.double, 100)  # by which names and passwords change a size
ALIKE_SHARE = cython.declare(cython.double, 0.15)  # of the size besides, for padding and options
PASSWORD_BYTES = cython.declare(cython.float, 64)  # by which two passwords differ at most
VARIED_SHARE = cython.declare(cython.double, 0.3)  # of sessions; a poller's password never varies
HASTE = cython.declare(cython.float, 0.5)  # seconds between sessions; no person or poller's pace
NEWEST_SHARE = cython.declare(cython.float, 0.25)  # of a running mean, so a few sessions turn it
LEAST_GAP = cython.declare(cython.double, 1e-6)  # seconds, since a gap of 0 stands for none yet
# Further tries in one connection.
TURN_BYTES = cython.declare(cython.int, 1000)  # in each turn; a transfer has more
SLOW_TRY_BYTES = cython.declare(cython.int, 250)  # that a delayed try adds to a small session
SLOW_TRY_TURNS = cython.declare(cython.int, 4)  # two exchanges, for a name and a password
MOST_SLOW_TRIES = cython.declare(cython.int, 10)  # after which a server hangs up
MOST_SLOW_ANSWERS = cython.declare(cython.int, 20)  # a session with more is a slow job
LEAST_REFUSALS = cython.declare(cython.int, 10)  # answers of one size; fewer may be chance
MOST_REFUSALS = cython.declare(cython.int, 1000)  # counted at once, to fit a vote's 16 bits
OTHER_ANSWERS = cython.declare(cython.int, 3)  # a greeting, its options and the first refusal
POLLING_SHARE = cython.declare(cython.double, 0.95)  # of requests of one size: a poller's
SMTP_PORT = cython.declare(cython.int, 25)
SUBMISSION_PORT = cython.declare(cython.int, 587)
SMTP_SHARE = cython.declare(cython.double, 0.3)  # of answers alike, as a try takes three exchanges
SMTP_BYTES = cython.declare(cython.int, 40)  # in a client's mean turn; a message has more
# On any other port, SSH is known by its short greeting and its key exchange, and a text protocol
# by its server speaking first.
GREETING_BYTES = cython.declare(cython.int, 100)
KEY_EXCHANGE_BYTES = cython.declare(cython.int, 800)
SSH_PORT = cython.declare(cython.int, 22)
TEXT = cython.declare(Service, Service(3000, 5, 0, services.DELAYS | services.PLAIN))


@cython.final
@cython.cclass
class Guessing:
    """The tries of every source at every service."""

    def __init__(self, needs: Thresholds, frozen: Thresholds) -> None:
        self.trackers = Trackers(TRACKERS, cython.sizeof(Logins))
        self.needs, self.frozen = needs, frozen

    def count(
        self,
        flow: cython.pointer[Flow],
        final: cython.bint,
        ends: cython.pointer[Endpoints],
        facts: cython.pointer[Facts],
    ) -> cython.void:
        memset(cython.address(self.seen), 0, cython.sizeof(Logins))
        service: cython.pointer[Service] = login_service(flow, ends.port)
        if not service:
            return
        talk: cython.pointer[Conversation] = cython.address(flow.conversation)
        within: cython.int = tries_within(flow, service)
        is_login: cython.bint = final and flow.syn > 0 and is_small(talk, service)
        key: uint64_t = channel_key(ends)
        now: int64_t = ends.now
        logins: cython.pointer[Logins] = cython.cast(
            cython.pointer[Logins],
            self.trackers.claim(key, now) if within or is_login else self.trackers.find(key),
        )
        if not logins:
            return
        is_known: cython.bint = services.service_at(ends.port).traits & services.LOGIN != 0
        age(logins, now, MEMORY if is_known else BRIEF, self.frozen.LOGIN_TRIES - HALF_A_TRY)
        tries: cython.int = within
        if is_login and is_alike(logins, flow):
            logins.sessions += 1
            tries += looks_like_a_guess(logins, talk, service)
        elif final and not within:
            logins.tries = max(logins.tries - (UNLIKE_TRIES if is_login else WORK_TRIES), 0)
            logins.sessions = max(logins.sessions - (UNLIKE_TRIES if is_login else WORK_TRIES), 0)
        logins.tries += tries
        memcpy(cython.address(self.seen), logins, cython.sizeof(Logins))
        self.trackers.keep(logins, now, min(KEPT_SECONDS * max(logins.tries, 1), MEMORY))
        if tries:
            facts.key = scramble(ends.source + structs.LOGINS)
            facts.pattern, facts.tries, facts.gain = structs.LOGINS, tries, tries
            facts.strength = logins.tries / (self.needs.LOGIN_TRIES - HALF_A_TRY)
            facts.standing = standing_of(facts.strength, self.needs.NEAR_SHARE)


@cython.cfunc
@cython.nogil
def login_service(flow: cython.pointer[Flow], port: cython.int) -> cython.pointer[Service]:
    """The flow's protocol, or NULL unless the flow has gone far enough to hold a login."""
    talk: cython.pointer[Conversation] = cython.address(flow.conversation)
    if flow.tuple.protocol != wire.IP_TCP or talk.handshake != ESTABLISHED:
        return cython.NULL
    service: cython.pointer[Service] = services.service_at(port)
    if not service.traits & services.LOGIN:
        greets: cython.bint = talk.first_speaker or talk.peer[0].first_turn <= GREETING_BYTES
        if service.traits & (services.WEB | services.NAMED) or not greets:
            return cython.NULL
        has_keys: cython.bint = min(talk.peer[0].bytes, talk.peer[1].bytes) >= KEY_EXCHANGE_BYTES
        if not has_keys and not talk.first_speaker:
            return cython.NULL
        service = services.service_at(SSH_PORT) if has_keys else cython.address(TEXT)
    return service if talk.turns >= service.least_turns else cython.NULL


@cython.cfunc
@cython.nogil
def is_small(talk: cython.pointer[Conversation], service: cython.pointer[Service]) -> cython.bint:
    further: uint64_t = SLOW_TRY_BYTES * min(talk.slow_answers, MOST_SLOW_ANSWERS)
    return (
        talk.peer[0].bytes <= service.most_sent + further
        and talk.peer[1].bytes <= SERVER_BYTES + further
    )


@cython.cfunc
@cython.nogil
def tries_within(flow: cython.pointer[Flow], service: cython.pointer[Service]) -> cython.int:
    """Further tries since the last observation: refusals that are late, or all the same."""
    talk: cython.pointer[Conversation] = cython.address(flow.conversation)
    size: uint64_t = talk.peer[0].bytes + talk.peer[1].bytes
    if not flow.syn or size > SETUP_BYTES + TURN_BYTES * talk.turns:
        return 0
    slow: cython.int = talk.slow_answers
    is_all_slow: cython.bint = talk.turns <= SETUP_TURNS + SLOW_TRY_TURNS * slow
    is_delaying: cython.bint = service.traits & services.DELAYS and 1 < slow <= MOST_SLOW_TRIES
    if is_delaying and is_all_slow and is_small(talk, service):
        # Where a try takes two exchanges, the server's turns alternate in size.
        repeats: cython.bint = talk.peer[1].same_turns > 0 or service.traits & services.PLAIN
        return (slow - max(flow.observed.slow_answers, 1)) * repeats
    is_plain: cython.bint = service.traits & services.PLAIN and service.traits & services.LOGIN
    return alike_refusals(flow, service) if is_plain else 0


@cython.cfunc
@cython.nogil
def alike_refusals(flow: cython.pointer[Flow], service: cython.pointer[Service]) -> cython.int:
    """The new answers of one size, if they refuse requests whose size varies."""
    client: Peer = flow.conversation.peer[0]
    server: Peer = flow.conversation.peer[1]
    alike: cython.int = server.same_turns
    is_refusal: cython.bint = LEAST_ERROR_BYTES <= server.last_turn <= MOST_ERROR_BYTES
    if alike < LEAST_REFUSALS or not is_refusal or client.same_turns > POLLING_SHARE * alike:
        return 0
    answers: cython.int = min(flow.conversation.turns, structs.MAX_TURNS) // 2
    # A session that works has logged in and chosen its work before it repeats itself.
    is_tls: cython.bint = service.traits & services.DELAYS and client.first_turn > GREETING_BYTES
    is_from_the_start: cython.bint = answers - alike <= OTHER_ANSWERS * (1 + is_tls)
    if flow.tuple.port[1 - flow.client] in (SMTP_PORT, SUBMISSION_PORT):
        is_from_the_start = alike >= SMTP_SHARE * answers and client.bytes < SMTP_BYTES * answers
    new: cython.int = answers - flow.observed.turns // 2
    return min(new * min(alike, answers) // answers, MOST_REFUSALS) if is_from_the_start else 0


@cython.cfunc
@cython.nogil
def age(
    logins: cython.pointer[Logins], now: int64_t, memory: cython.float, whole: cython.float
) -> cython.void:
    """Decay the counts. A run that reached `whole` tries is forgotten once it is over."""
    quiet: int64_t = quiet_time(logins.time - logins.since, logins.tries)
    if logins.tries >= whole and now - logins.time > quiet:
        memset(logins, 0, cython.sizeof(Logins))
    left: cython.float = decay(now - logins.time, memory)
    logins.tries *= left
    logins.sessions *= left
    logins.time = now
    if logins.tries < HALF_A_TRY:
        logins.since = now


@cython.cfunc
@cython.nogil
def is_alike(logins: cython.pointer[Logins], flow: cython.pointer[Flow]) -> cython.bint:
    """Compare an ended session with those before, and make it one of them."""
    peers = cython.address(flow.conversation.peer[0])
    is_first: cython.bint = not logins.last_start
    like_latest: cython.bint = True
    like_other: cython.bint = True
    party: cython.int
    for party in range(2):
        size: cython.float = peers[party].bytes
        like_latest &= fabsf(size - logins.latest[party]) <= ALIKE_BYTES + ALIKE_SHARE * size
        like_other &= fabsf(size - logins.other[party]) <= ALIKE_BYTES + ALIKE_SHARE * size
    if not like_latest:  # a client may try each password in two ways, with TLS and without
        logins.other[0], logins.other[1] = logins.latest[0], logins.latest[1]
    if not is_first:
        step: cython.float = fabsf(cython.cast(cython.float, peers[0].bytes) - logins.latest[0])
        back: cython.float = fabsf(cython.cast(cython.float, peers[1].bytes) - logins.latest[1])
        logins.varied += (
            (0 < step <= PASSWORD_BYTES and back <= step) - logins.varied
        ) * NEWEST_SHARE
        gap: cython.float = fabsf(flow.start - logins.last_start) / SECOND
        logins.gap += (gap - logins.gap) * NEWEST_SHARE if logins.gap else gap + LEAST_GAP
    logins.latest[0], logins.latest[1] = peers[0].bytes, peers[1].bytes
    logins.last_start = flow.start
    return is_first or like_latest or like_other


@cython.cfunc
@cython.nogil
def looks_like_a_guess(
    logins: cython.pointer[Logins],
    talk: cython.pointer[Conversation],
    service: cython.pointer[Service],
) -> cython.bint:
    if ends_with_a_delay(talk, service) or service.traits & services.DESKTOP:
        return True
    # A refusal that is given again is no further step.
    if service.idle_turns and talk.turns <= service.idle_turns + 2 * talk.peer[1].same_turns:
        return True
    if service.traits & services.PLAIN and logins.varied > VARIED_SHARE:
        return talk.peer[1].bytes >= LEAST_ERROR_BYTES
    if service.traits & services.DATABASE:
        hung_up: cython.bint = talk.closer == SERVER_CLOSED or talk.turns <= DATABASE_TURNS
        return talk.speaker and talk.turn_bytes >= LEAST_ERROR_BYTES and hung_up
    is_text: cython.bint = service.traits & services.PLAIN and service.traits & services.DELAYS
    return is_text and 0 < logins.gap < HASTE


@cython.cfunc
@cython.nogil
def ends_with_a_delay(
    talk: cython.pointer[Conversation], service: cython.pointer[Service]
) -> cython.bint:
    """Whether a late answer was a refusal, and not a slow key exchange or a command's output."""
    if talk.slow_answers and service.traits & services.DATABASE:
        return True
    if not talk.slow_answers or talk.turns > talk.slow_turn + PARTING_TURNS:
        return False
    if service.traits & services.PLAIN:
        return True
    return talk.slow_turn <= SETUP_TURNS or talk.peer[1].same_turns > 0
