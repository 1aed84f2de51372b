# A note is what one packet says of a name, or claims on its link.
from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from nidsd.features.packets.batches cimport Address, Host

cdef enum Kind:
    NOTHING
    QUESTION
    ANSWER
    PAYLOAD         # bytes that may be a tunnel's; see payloads.py
    SERVER_NAME     # a hello or an HTTP request; `size` is 0 if it names no server
    LEASE           # DHCP: a MAC, and its name or its new address
    ANNOUNCEMENT    # mDNS: a name and its address; an ARP request: its sender's address
    BARE_CLAIM      # it has a Claim, as those two may, and nothing else
    CONTACT         # these two sightings have no note
    ENDING
    # What a parser may answer besides.
    INCOMPLETE
    MALFORMED

cdef enum Claim:    # `identifier` is then the VLAN
    UNCLAIMED
    # Of ARP and neighbour discovery: the first address is at `mac`. The second is the other party.
    ASKS
    TELLS
    TELLS_ALL
    DEFERS          # it tells, but replaces nothing that its hearer knows
    # Settings for hosts, in the Places below. `mac` is DHCP's client; `type` a router's preference.
    DHCP_OFFER
    DHCPV6_OFFER
    ROUTER_OFFER

cdef enum Place:    # in the addresses of an offer; zeros stand for none
    LEASED
    GATEWAY
    RELAY
    RESOLVERS
    PREFIXES = 7
    PLACES = 11

cdef enum Opening:  # `type` of a SERVER_NAME
    NO_OPENING
    TLS_HELLO
    QUIC_HELLO
    HTTP_GET
    HTTP_POST
    HTTP_HEAD
    HTTP_PUT
    HTTP_OPTIONS
    HTTP_DELETE
    HTTP_PATCH
    HTTP_CONNECT

cdef enum:          # `is_alias` of a SERVER_NAME that need not be the name of the flow's server
    COVER_NAME = 1  # the hello has an encrypted one inside, or feigns one, or its end is unread
    PROXY_TARGET = 2    # the request is one for a proxy: CONNECT, or an absolute URI

cdef enum:
    MAX_NAME = 255
    MAX_ADDRESSES = 16

cdef struct Note:
    uint32_t serial
    uint32_t data_size      # of an answer's records of the type that was asked for
    uint32_t lifetime       # the least TTL of an answer's addresses, in seconds; 0 without any
    uint32_t offer_size     # in bytes, of a whole hello's Offer; see `offer_in`
    uint64_t data_hash
    uint64_t mac
    uint16_t identifier
    uint16_t type           # of a DNS question, or an Opening
    uint8_t kind
    uint8_t response_code
    uint8_t is_alias        # an answer has a CNAME; for a SERVER_NAME, see above
    uint8_t size            # of the name
    uint8_t count           # of the addresses
    uint8_t version
    uint8_t hints           # addresses that an HTTPS or SVCB answer suggests; `count` is then 0
    uint8_t claim           # its addresses are copied as hints
    uint8_t name[<int>MAX_NAME]
    Address addresses[<int>MAX_ADDRESSES]


cdef inline void clear(Note* note) noexcept nogil:
    note.data_size = note.lifetime = note.offer_size = 0
    note.data_hash = note.mac = note.identifier = note.type = note.claim = 0
    note.response_code = note.is_alias = note.size = note.count = note.version = note.hints = 0


cdef inline uint8_t* offer_in(const Note* note) noexcept nogil:
    # A hello has no addresses, so its Offer (tls.pxd) takes all the room after its name.
    return <uint8_t*>note + (<const char*>note.name - <const char*>note) + note.size


cdef inline size_t room_for_offer(const Note* note) noexcept nogil:
    return <uint8_t*>(note + 1) - offer_in(note)


cdef inline void copy(Note* into, const Note* note) noexcept nogil:
    memcpy(into, note, offer_in(note) - <uint8_t*>note + note.offer_size)
    memcpy(into.addresses, note.addresses, (note.count + note.hints) * sizeof(Address))


cdef inline void begin_offer(Note* note) noexcept nogil:
    memset(note.addresses, 0, <int>PLACES * sizeof(Address))
    note.hints = PLACES


cdef inline void add_setting(Note* note, int start, int stop, Address address) noexcept nogil:
    # In the first of those Places that is free, if any.
    cdef int at
    for at in range(start, stop):
        if not (note.addresses[at].high or note.addresses[at].low):
            note.addresses[at] = address
            return


cdef inline Host host_at(const Note* note, int at) noexcept nogil:
    # One of its addresses or hints. Hints are of both versions, and none of IPv6 is in ::/64.
    cdef Address address = note.addresses[at]
    return Host(address, note.version if note.count else 6 if address.high else 4)


cdef inline bint append(Note* note, uint8_t letter) noexcept nogil:
    # False if the name is full.
    if note.size == MAX_NAME:
        return False
    note.name[note.size] = letter
    note.size += 1
    return True


cdef inline uint8_t lower(uint8_t letter) noexcept nogil:
    return letter | 0x20 if 0x41 <= letter <= 0x5A else letter
