# cython: legacy_implicit_noexcept=True
"""The third stream of the flow table: contacts, notes and endings, in order of time.

A contact is one burst of payload in a flow, which a pause of a second or the flow's end closes. So
a check-in is one contact, whether it has a connection of its own or shares a long one. A flow that
nobody answers gives none for its first burst, so a forged flood gives none at all. An ending is a
copy of a flow that has given contacts, with its row, after the last of them.
"""

import cython
from cython.cimports.libc.stdint import uint32_t
from cython.cimports.nidsd.features.flows import sightings
from cython.cimports.nidsd.features.flows.sightings import Sighting
from cython.cimports.nidsd.features.flows.structs import Details, Ending, Flow, accepted
from cython.cimports.nidsd.features.names import notes
from cython.cimports.nidsd.features.names.notes import Note
from cython.cimports.nidsd.features.native.memory import Block
from cython.cimports.nidsd.features.native.primitives import prefetch_all
from cython.cimports.nidsd.features.packets import wire
from cython.cimports.nidsd.features.packets.batches import Packet, host_of
from cython.cimports.nidsd.features.packets.hosts import address_in

from nidsd.features.flow_key import FlowKey

# Of a batch: 4 MB, and two threads have three batches.
MAX_SIGHTINGS, MAX_NOTES, MAX_ENDINGS = 8192, 2048, 2048


@cython.final
@cython.cclass
class Sightings:
    """A batch of sightings. The caller leaves room, and fills in their time and place."""

    def __init__(self, snapshots: int) -> None:
        """It takes about as long to fill as a batch of so many snapshots."""
        self.capacity = min(4 * snapshots, MAX_SIGHTINGS)
        self.note_capacity = min(2 * snapshots, MAX_NOTES)
        items: Block = Block(self.capacity * cython.sizeof(Sighting))
        texts: Block = Block(self.note_capacity * cython.sizeof(Note))
        self.ending_capacity = min(2 * snapshots, MAX_ENDINGS)
        endings: Block = Block(self.ending_capacity * cython.sizeof(Ending))
        self.blocks = [items, texts, endings]
        self.endings = cython.cast(cython.pointer[Ending], endings.start)
        self.items = cython.cast(cython.pointer[Sighting], items.start)
        self.notes = cython.cast(cython.pointer[Note], texts.start)
        self.clear()

    def clear(self) -> None:
        self.count = self.note_count = self.ending_count = 0

    def add_note(
        self, packet: cython.pointer[Packet], note: cython.pointer[Note]
    ) -> cython.pointer[Sighting]:
        one: cython.pointer[Sighting] = self.items + self.count
        one.note = self.notes + self.note_count
        notes.copy(one.note, note)
        one.kind, one.skew, one.hash, one.start = note.kind, packet.skew, packet.hash, packet.time
        end: cython.int
        for end in range(2):
            one.host[end] = host_of(cython.address(packet.tuple), end)
            one.port[end] = packet.tuple.port[end]
        one.mac[0], one.mac[1] = sightings.marked_mac(packet), 0
        one.protocol, one.interface = packet.tuple.protocol, packet.interface
        one.icmp_type = one.verified = one.is_first = one.is_judged = 0
        one.note.claim *= not packet.outer.version  # a tunnel may carry many links
        self.count += 1
        self.note_count += 1
        return one

    def add_contact(self, flow: cython.pointer[Flow]) -> cython.pointer[Sighting]:
        """Close the flow's burst. NULL if it is no contact."""
        one: cython.pointer[Sighting] = self.items + self.count
        prefetch_all(one + 2, cython.sizeof(Sighting))
        is_first: cython.bint = not flow.burst.packets[0] and not flow.burst.packets[1]
        one.speaker, flow.conversation.burst_speaker = flow.conversation.burst_speaker - 1, 0
        party: cython.int
        for party in range(2):
            side: cython.int = party ^ flow.client
            # Sequence numbers may skip bytes, so no more count than were seen.
            sent: uint32_t = min(flow.conversation.peer[party].bytes, flow.sent[side].bytes)
            one.bytes[party], flow.burst.bytes[party] = sent - flow.burst.bytes[party], sent
            sent = flow.sent[side].packets
            one.packets[party], flow.burst.packets[party] = sent - flow.burst.packets[party], sent
            one.host[party] = host_of(cython.address(flow.tuple), side)
            one.port[party], one.mac[party] = flow.tuple.port[side], flow.mac[side]
        is_tcp: cython.bint = flow.tuple.protocol == wire.IP_TCP
        # Within a connection, a flow's first keep-alive looks like a new byte.
        is_keep_alive: cython.bint = is_tcp and not flow.syn and one.bytes[0] + one.bytes[1] == 1
        if is_first and (is_keep_alive or not accepted(flow) or not one.packets[0]):
            return cython.NULL
        one.kind, one.skew, one.hash = notes.CONTACT, flow.skew, flow.hash
        one.start = flow.start + flow.burst.start
        one.protocol, one.icmp_type = flow.tuple.protocol, flow.icmp_type
        one.interface, one.opened = flow.interface, flow.syn > 0
        one.verified, one.is_first = flow.conversation.verified, is_first
        self.count += 1
        return one

    def add_ending(
        self, flow: cython.pointer[Flow], details: cython.pointer[Details]
    ) -> cython.pointer[Sighting]:
        """`details` may be NULL."""
        one: cython.pointer[Sighting] = self.items + self.count
        one.kind, one.skew, one.hash = notes.ENDING, flow.skew, flow.hash
        one.ending = self.endings + self.ending_count
        prefetch_all(one.ending + 1, cython.sizeof(Ending))
        one.ending.flow, one.ending.has_details = flow[0], details != cython.NULL
        if details:
            one.ending.details = details[0]
        self.count += 1
        self.ending_count += 1
        return one


def flow_key_of(sighting: cython.pointer[Sighting]) -> object:
    return FlowKey(
        address_in(cython.address(sighting.host[0])),
        sighting.port[0],
        address_in(cython.address(sighting.host[1])),
        sighting.port[1],
        sighting.protocol,
        sighting.icmp_type,
        interface=sighting.interface,
        sender=sighting.mac[0],
        hash=sighting.hash,
    )
