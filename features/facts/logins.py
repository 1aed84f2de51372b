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
from cython.cimports.nidsd.features.facts.structs import Facts, Subject, standing_of
from cython.cimports.nidsd.features.facts.trackers import Trackers, fading, quiet_time
from cython.cimports.nidsd.features.flows.structs import ESTABLISHED, Conversation, Flow
from cython.cimports.nidsd.features.native.primitives import SECOND, scramble
from cython.cimports.nidsd.features.packets import wire

TRACKERS = 32_768
TRIES = cython.declare(cython.float, 9.5)  # ten, which have begun to fade
MEMORY = cython.declare(cython.float, 3 * 3600)
BRIEF = cython.declare(cython.float, 600)  # on other ports, where devices check in alike for days
WORK = cython.declare(cython.float, 3)  # the tries that a working session takes away
HASTE = cython.declare(cython.float, 0.5)  # seconds between sessions; no person or poller's pace
SERVER_BYTES = cython.declare(cython.int, 12_000)  # with a chain of certificates
TURN_BYTES = cython.declare(cython.int, 1000)  # of each further try in a connection
SETUP_TURNS = cython.declare(cython.int, 15)  # up to the answer to the first password
OTHER_ANSWERS = cython.declare(cython.int, 3)  # a greeting, its options and the first refusal
PARTING_TURNS = cython.declare(cython.int, 4)
MOST_TRIES = cython.declare(cython.int, 10)  # after which a server hangs up
ERROR_BYTES = cython.declare(cython.int, 15)  # a refusal is longer than a bare "OK"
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

    def __init__(self) -> None:
        self.trackers = Trackers(TRACKERS, cython.sizeof(Logins))

    def count(
        self,
        flow: cython.pointer[Flow],
        final: cython.bint,
        subject: cython.pointer[Subject],
        facts: cython.pointer[Facts],
    ) -> cython.void:
        memset(cython.address(self.seen), 0, cython.sizeof(Logins))
        service: cython.pointer[Service] = login_service(flow, subject.port)
        if not service:
            return
        talk: cython.pointer[Conversation] = cython.address(flow.conversation)
        within: cython.int = tries_within(flow, service)
        is_login: cython.bint = final and flow.syn > 0 and is_small(talk, service)
        key: uint64_t = scramble((subject.source ^ subject.target) + subject.service)
        now: int64_t = subject.now
        logins: cython.pointer[Logins] = cython.cast(
            cython.pointer[Logins],
            self.trackers.claim(key, now) if within or is_login else self.trackers.find(key),
        )
        if not logins:
            return
        is_known: cython.bint = services.service_at(subject.port).traits & services.LOGIN != 0
        age(logins, now, MEMORY if is_known else BRIEF)
        tries: cython.int = within
        if is_login and is_alike(logins, flow):
            logins.sessions += 1
            tries += looks_like_a_guess(logins, talk, service)
        elif final and not within:
            logins.tries = max(logins.tries - (0.5 if is_login else WORK), 0)
            logins.sessions = max(logins.sessions - (0.5 if is_login else WORK), 0)
        logins.tries += tries
        memcpy(cython.address(self.seen), logins, cython.sizeof(Logins))
        self.trackers.keep(logins, now, min(600 * max(logins.tries, 1), MEMORY))
        if tries:
            facts.key = scramble(subject.source + structs.LOGINS)
            facts.pattern, facts.tries = structs.LOGINS, tries
            facts.strength = logins.tries / TRIES
            facts.standing = standing_of(facts.strength)


@cython.cfunc
@cython.nogil
def login_service(flow: cython.pointer[Flow], port: cython.int) -> cython.pointer[Service]:
    """NULL unless the flow has gone far enough to hold a login."""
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
    further: uint64_t = TURN_BYTES * min(talk.slow_answers, 20) // 4
    return (
        talk.peer[0].bytes <= service.most_sent + further
        and talk.peer[1].bytes <= SERVER_BYTES + further
    )


@cython.cfunc
@cython.nogil
def tries_within(flow: cython.pointer[Flow], service: cython.pointer[Service]) -> cython.int:
    """Further tries since the last observation: refusals that are late, or all the same."""
    talk: cython.pointer[Conversation] = cython.address(flow.conversation)
    if talk.peer[0].bytes + talk.peer[1].bytes > 2 * SERVER_BYTES + TURN_BYTES * talk.turns:
        return 0
    slow: cython.int = talk.slow_answers
    alike: cython.int = talk.peer[1].same_turns
    is_all_slow: cython.bint = 1 < slow <= MOST_TRIES and talk.turns <= SETUP_TURNS + 4 * slow
    if service.traits & services.DELAYS and is_all_slow and flow.syn and is_small(talk, service):
        # Where a try takes two exchanges, the server's turns alternate in size.
        repeats: cython.bint = alike > 0 or service.traits & services.PLAIN
        return (slow - max(flow.observed.slow_answers, 1)) * repeats
    if not service.traits & services.PLAIN or not service.traits & services.LOGIN or alike < 10:
        return 0
    answers: cython.int = min(talk.turns, 0xFFFF) // 2
    # A session that works has logged in and chosen its work before it repeats itself.
    is_tls: cython.bint = (
        service.traits & services.DELAYS and talk.peer[0].first_turn > GREETING_BYTES
    )
    is_from_the_start: cython.bint = answers - alike <= OTHER_ANSWERS * (1 + is_tls)
    if flow.tuple.port[1 - flow.client] in (25, 587):  # there, a try takes three exchanges
        is_from_the_start = 10 * alike >= 3 * answers and talk.peer[0].bytes < 40 * answers
    is_refusal: cython.bint = ERROR_BYTES <= talk.peer[1].last_turn <= 2 * GREETING_BYTES
    if (
        not (flow.syn and is_from_the_start and is_refusal)
        or talk.peer[0].same_turns > 0.95 * alike
    ):
        return 0
    return min((answers - flow.observed.turns // 2) * min(alike, answers) // answers, 1000)


@cython.cfunc
@cython.nogil
def age(logins: cython.pointer[Logins], now: int64_t, memory: cython.float) -> cython.void:
    """A run that is over is forgotten, so that the next one counts anew."""
    quiet: int64_t = quiet_time(logins.time - logins.since, logins.tries)
    if logins.tries >= TRIES and now - logins.time > quiet:
        memset(logins, 0, cython.sizeof(Logins))
    left: cython.float = fading(now - logins.time, memory)
    logins.tries *= left
    logins.sessions *= left
    logins.time = now
    if logins.tries < 0.5:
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
        like_latest &= fabsf(size - logins.latest[party]) <= 100 + 0.15 * size
        like_other &= fabsf(size - logins.other[party]) <= 100 + 0.15 * size
    if not like_latest:  # a client may try each password in two ways, with TLS and without
        logins.other[0], logins.other[1] = logins.latest[0], logins.latest[1]
    if not is_first:
        step: cython.float = fabsf(cython.cast(cython.float, peers[0].bytes) - logins.latest[0])
        back: cython.float = fabsf(cython.cast(cython.float, peers[1].bytes) - logins.latest[1])
        logins.varied += ((0 < step <= 64 and back <= step) - logins.varied) / 4
        gap: cython.float = fabsf(flow.start - logins.last_start) / SECOND
        logins.gap = logins.gap + (gap - logins.gap) / 4 if logins.gap else gap + 1e-6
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
    answer: cython.int = talk.turn_bytes if talk.speaker else talk.peer[1].last_turn
    # A refusal that is given again is no further step.
    if service.idle_turns and talk.turns <= service.idle_turns + 2 * talk.peer[1].same_turns:
        return True
    if service.traits & services.PLAIN and logins.varied > 0.3:
        return talk.peer[1].bytes >= ERROR_BYTES
    if service.traits & services.DATABASE:
        return talk.speaker and answer >= ERROR_BYTES and (talk.closer == 2 or talk.turns <= 3)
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
