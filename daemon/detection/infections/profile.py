"""What the peer model reads of one peer: running means over its flows and its contacts."""

import cython
from cython.cimports.libc.math import logf
from cython.cimports.libc.stdint import uint32_t
from cython.cimports.libc.string import strchr
from cython.cimports.nidsd.daemon.detection.infections.profile import (
    LYCOS_INPUTS,
    Columns,
    LycosRow,
    Shares,
    Spread,
)
from cython.cimports.nidsd.daemon.inventory.domains import Letters, letters_of
from cython.cimports.nidsd.daemon.inventory.server_names import Name
from cython.cimports.nidsd.features.flows import structs
from cython.cimports.nidsd.features.flows.sightings import Sighting
from cython.cimports.nidsd.features.flows.structs import FIRST_TURNS, Conversation, Ending, Flow
from cython.cimports.nidsd.features.names import notes
from cython.cimports.nidsd.features.packets import wire
from cython.cimports.nidsd.features.rows.lycos import put_flow

from nidsd.daemon.detection.infections.input_names import ARE_TIMES, LYCOS_COLUMNS

MEMORY = cython.declare(uint32_t, 16)  # a new value weighs at least one part in so many
LONGEST_COMMAND = cython.declare(uint32_t, 256)  # bytes that a person types, with TLS around them
QUARTER = cython.declare(cython.double, 250_000)  # of a second
COLUMNS = cython.declare(Columns, LYCOS_COLUMNS)
UNITS = cython.declare(Columns, [int(QUARTER) if is_time else 1 for is_time in ARE_TIMES])


@cython.final
@cython.no_gc
@cython.cclass
class Profile:
    """A connection is a flow that the device began; a long one has a flow for each two minutes.

    A command is a contact in which the server sends a few bytes, and the device answers.
    """

    def __init__(self) -> None:
        self.last_start = self.sent = 0

    @property
    def pace(self) -> float:
        """The logarithm of the gap between its contacts."""
        return self.of_contacts[2].mean

    def add_contact(self, contact: cython.pointer[Sighting]) -> cython.void:
        sent, received = contact.bytes[0], contact.bytes[1]
        is_command: cython.bint = contact.speaker and sent > 0 and received <= LONGEST_COMMAND
        if self.contacts:
            gap: cython.float = abs(contact.start - self.last_start) / QUARTER
            follow(self.of_contacts + 2, gap, weight_of(self.contacts))
        self.contacts += 1
        weight: cython.float = weight_of(self.contacts)
        follow(self.of_contacts, sent, weight)
        follow(self.of_contacts + 1, received, weight)
        shares = cython.declare(Shares)
        shares[0], shares[1] = contact.speaker, is_command
        shares[2], shares[3] = not received, not sent
        follow_all(self.contact_shares, shares, 4, weight)
        self.commands += is_command
        self.last_start, self.sent = contact.start, self.sent + sent
        self.received += received

    def add_ending(self, ending: cython.pointer[Ending], device: cython.int) -> cython.void:
        """`device` is its party in the conversation: 1 if the flow was first seen the wrong way."""
        flow: cython.pointer[Flow] = cython.address(ending.flow)
        talk: cython.pointer[Conversation] = cython.address(flow.conversation)
        self.flows += 1
        weight: cython.float = weight_of(self.flows)
        follow(self.of_connections, talk.peer[device].bytes, weight)
        follow(self.of_connections + 1, talk.peer[1 - device].bytes, weight)
        follow(self.of_connections + 2, talk.turns, weight)
        follow(self.of_connections + 3, talk.longest_wait / QUARTER, weight)
        same: cython.float = talk.peer[0].same_turns + talk.peer[1].same_turns
        shares = cython.declare(Shares)
        shares[0] = talk.first_speaker != device
        shares[1], shares[2] = talk.closer == 1 + device, talk.closer == 2 - device
        shares[3] = talk.peer[device].closed & wire.TCP_RST != 0
        shares[4] = talk.peer[1 - device].closed & wire.TCP_RST != 0
        shares[5] = same / max(talk.turns, 1)
        follow_all(self.connection_shares, shares, 6, weight)
        if ending.has_details:
            self.add_row(ending, device)
        self.connections += is_begun(flow, device)
        if is_begun(flow, device) or not self.connections:
            shares[0], shares[1] = talk.opening == notes.TLS_HELLO, talk.opening == notes.QUIC_HELLO
            shares[2], shares[3] = talk.opening == notes.HTTP_GET, talk.opening == notes.HTTP_POST
            shares[4] = talk.opening > notes.HTTP_POST
            shares[5] = talk.opening and talk.claim == structs.NO_CLAIM
            shares[6] = talk.claim == structs.AN_ADDRESS
            follow_all(self.openings, shares, 7, weight_of(self.connections or self.flows))

    def add_row(self, ending: cython.pointer[Ending], device: cython.int) -> cython.void:
        flow: cython.pointer[Flow] = cython.address(ending.flow)
        # The flow has lingered after its row, and the device is the forward side.
        flow.last, flow.forward = ending.details.gaps.sum, flow.client ^ device
        row = cython.declare(LycosRow)
        put_flow(row, flow, cython.address(ending.details))
        self.rows += 1
        weight: cython.float = weight_of(self.rows)
        at: cython.int
        for at in range(LYCOS_INPUTS):
            self.lycos[at] += weight * (logf(1 + row[COLUMNS[at]] / UNITS[at]) - self.lycos[at])
        if is_begun(flow, device):
            self.begun_rows += 1
            skipped: cython.int = flow.conversation.first_speaker != device
            for at in range(FIRST_TURNS):
                size: cython.int = ending.details.turns[at - skipped] if at >= skipped else 0
                follow(self.turns + at, size, weight_of(self.begun_rows))

    def describe_server(self, name: Name, was_looked_up: cython.bint) -> cython.int:
        """`label` is the domain's own, before its public ending."""
        domain: Letters = letters_of(name.domain)
        label: cython.int = 0
        digits: cython.float = 0
        vowels: cython.float = 0
        run: cython.int = 0
        longest: cython.int = 0
        while domain[label] and domain[label] != ord("."):
            is_vowel: cython.bint = strchr(b"aeiouy-", domain[label]) != cython.NULL
            digits += ord("0") <= domain[label] <= ord("9")
            vowels += is_vowel
            run = 0 if is_vowel else run + 1
            longest, label = max(longest, run), label + 1
        text: str = name.text
        self.server = [
            was_looked_up,
            1,
            name.lifetime,
            name.addresses,
            name.is_alias,
            len(text),
            text.count(".", 0, len(text) - len(name.domain)),
            text.startswith("www."),
            label,
            digits / max(label, 1),
            vowels / max(label, 1),
            longest,
            text.endswith((".com", ".net")),
            len(text) - text.rfind(".") == 3,
        ]
        return 0


@cython.cfunc
@cython.exceptval(check=False)
def is_begun(flow: cython.pointer[Flow], device: cython.int) -> cython.bint:
    """By the device. UDP shows no start, so each flow counts in which the device spoke first."""
    return not device and (flow.syn > 0 or flow.tuple.protocol != wire.IP_TCP)


@cython.cfunc
@cython.exceptval(check=False)
def weight_of(count: uint32_t) -> cython.float:
    return 1.0 / min(count, MEMORY)


@cython.cfunc
@cython.exceptval(check=False)
def follow(
    spread: cython.pointer[Spread], value: cython.float, weight: cython.float
) -> cython.void:
    step: cython.float = logf(1 + value) - spread.mean
    spread.mean += weight * step
    spread.variance = (1 - weight) * (spread.variance + weight * step * step)


@cython.cfunc
@cython.exceptval(check=False)
def follow_all(
    means: cython.pointer[cython.float],
    values: cython.pointer[cython.float],
    count: cython.int,
    weight: cython.float,
) -> cython.void:
    at: cython.int
    for at in range(count):
        means[at] += weight * (values[at] - means[at])
