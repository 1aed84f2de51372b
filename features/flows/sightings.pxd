from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t, uint64_t

from nidsd.features.flows.senders cimport ROUTED
from nidsd.features.flows.structs cimport A_NAME, AN_ADDRESS, CUT_OFF, NO_CLAIM, Details, Ending, Flow
from nidsd.features.names.notes cimport COVER_NAME, SERVER_NAME, Note
from nidsd.features.native.memory cimport Block
from nidsd.features.native.primitives cimport SECOND
from nidsd.features.packets.batches cimport Host, Packet

cdef extern from *:
    """
    static const uint8_t nidsd_initial_hops[256] = {[1] = 1, [32] = 1, [64] = 1, [128] = 1, [255] = 1};
    """
    # Every system starts its hop limit at one of these.
    const uint8_t* INITIAL_HOPS "nidsd_initial_hops"

cdef extern from "ctype.h":
    int isdigit(int letter) nogil

cdef struct Sighting:       # end 0 is a contact's client, or the sender of a note
    int64_t time            # steady; never less than that of the sighting before
    int64_t start           # of the burst
    int64_t skew
    uint64_t hash           # of the flow's tuple
    Host host[2]
    uint64_t mac[2]         # see senders.pxd
    uint32_t bytes[2]
    uint32_t packets[2]
    uint32_t snapshots[2]   # how many rows, and observations, of the batch came before it
    Note* note
    Ending* ending          # of an ENDING, which has only this, its time and its hash
    uint16_t port[2]
    uint16_t interface
    uint8_t kind
    uint8_t protocol
    uint8_t icmp_type
    uint8_t opened          # the flow began with its handshake, so the client is certain
    uint8_t verified
    uint8_t speaker         # the end that began a contact
    uint8_t is_first        # of its flow's contacts, so the flow's MACs are those of this burst
    uint8_t is_judged       # the link holds a verdict on its note's claim


cdef class Sightings:
    cdef list blocks
    cdef Sighting* items
    cdef Note* notes
    cdef Ending* endings
    cdef readonly Py_ssize_t count, capacity, note_count, note_capacity
    cdef readonly Py_ssize_t ending_count, ending_capacity

    cdef Sighting* add_note(self, Packet* packet, Note* note) noexcept nogil
    cdef Sighting* add_contact(self, Flow* flow) noexcept nogil
    cdef Sighting* add_ending(self, Flow* flow, Details* details) noexcept nogil


cdef inline bint has_burst(const Flow* flow) noexcept nogil:
    # Whether there is payload that no contact has covered.
    return flow.conversation.burst_speaker != 0


cdef inline bint has_paused(const Flow* flow, int64_t now) noexcept nogil:
    return now - flow.start - flow.conversation.last_payload > SECOND


cdef inline void note_opening(Flow* flow, const Note* note) noexcept nogil:
    if note.kind != SERVER_NAME or (flow.conversation.opening and flow.conversation.claim != CUT_OFF):
        return
    flow.conversation.opening = note.type
    if not note.size:
        flow.conversation.claim = CUT_OFF if note.is_alias == COVER_NAME else NO_CLAIM
    else:  # no top-level domain ends in a digit
        flow.conversation.claim = AN_ADDRESS if isdigit(note.name[note.size - 1]) else A_NAME


cdef inline uint64_t marked_mac(const Packet* packet) noexcept nogil:
    return packet.mac | <uint64_t>(not INITIAL_HOPS[packet.hops]) << ROUTED


cdef inline void reverse(Sighting* contact) noexcept nogil:
    contact.host[0], contact.host[1] = contact.host[1], contact.host[0]
    contact.port[0], contact.port[1] = contact.port[1], contact.port[0]
    contact.mac[0], contact.mac[1] = contact.mac[1], contact.mac[0]
    contact.bytes[0], contact.bytes[1] = contact.bytes[1], contact.bytes[0]
    contact.packets[0], contact.packets[1] = contact.packets[1], contact.packets[0]
    contact.speaker ^= 1


cdef object flow_key_of(Sighting* sighting)
