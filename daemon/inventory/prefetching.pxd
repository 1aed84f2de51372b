# The tables of names and peers are far larger than the cache, so the places that a sighting will
# need are prefetched some sightings ahead. A key that is wrong here costs only time.
from libc.stdint cimport uint64_t

from nidsd.daemon.inventory.lookups cimport Lookups, asked_key, exchange_of
from nidsd.daemon.inventory.openings cimport Openings
from nidsd.daemon.inventory.peers cimport Peers, channel_of
from nidsd.daemon.inventory.recent cimport expect
from nidsd.daemon.inventory.server_names cimport ServerNames
from nidsd.features.flows.sightings cimport Sighting
from nidsd.features.flows.structs cimport Ending
from nidsd.features.names cimport notes
from nidsd.features.native.primitives cimport prefetch_all
from nidsd.features.packets.batches cimport Host, hash_host

cdef enum:
    AHEAD = 4


cdef inline void prefetch_sighting(
    Sighting* one, Lookups lookups, Peers peers, Openings openings
) noexcept:
    if one.kind == notes.ENDING:
        expect(peers.found, one.hash)
        prefetch_all(one.ending, sizeof(Ending))
    elif one.kind == notes.QUESTION or one.kind == notes.ANSWER:
        prefetch_lookup(one, lookups, lookups.servers)
    elif one.kind == notes.CONTACT or one.kind == notes.SERVER_NAME:
        expect(lookups.servers.by_flow, one.hash)
        expect(openings.by_flow, hash_host(one.hash, one.host))
    if one.kind == notes.CONTACT:
        expect(peers.found, one.hash)
        expect(peers.found, channel_of(lookups.servers.seed, one, 0))
        expect(lookups.servers.by_use, hash_host(lookups.servers.seed, one.host + 1))
        prefetch_address(lookups.servers, one.host, one.host + 1)


cdef inline void prefetch_lookup(Sighting* one, Lookups lookups, ServerNames servers) noexcept:
    cdef uint64_t name = servers.hash_in(one.note)
    cdef Host server
    cdef int at
    expect(lookups.unanswered, exchange_of(one, name))
    if one.kind == notes.QUESTION:
        expect(servers.names, name)
        expect(lookups.asked, asked_key(one, name))
        return
    for at in range(one.note.count):
        server = notes.host_at(one.note, at)
        prefetch_address(servers, one.host + 1, &server)


cdef inline void prefetch_address(ServerNames servers, const Host* client, const Host* server) noexcept:
    cdef uint64_t key = hash_host(servers.seed, server)
    expect(servers.by_answer, key)
    expect(servers.by_answer, key ^ hash_host(~servers.seed, client))
