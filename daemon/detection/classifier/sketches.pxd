# Summaries of a stream in fixed memory.
from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memcpy, memset

from nidsd.features.packets.batches cimport Host, same_host

cdef enum:
    SAMPLE_SLOTS = 2048
    EXACT_UP_TO = 1536
    TOP_K = 12

# Counts distinct hashes. When full, it keeps every second one (Wegman's adaptive sampling).
cdef struct DistinctSketch:
    uint32_t kept
    uint32_t halvings
    uint32_t hashes[SAMPLE_SLOTS]

cdef struct TopEntry:
    Host key
    uint64_t count
    uint64_t inherited      # from the key that it displaced: count - inherited is certain

# The heaviest keys (Metwally's space-saving algorithm).
cdef struct TopK:
    TopEntry places[TOP_K]


cdef inline void keep_hash(DistinctSketch* distinct, uint32_t hash) noexcept nogil:
    if hash > 0xFFFFFFFFU >> distinct.halvings:
        return
    cdef uint32_t at = hash % SAMPLE_SLOTS
    while distinct.hashes[at] and distinct.hashes[at] != hash:
        at = (at + 1) % SAMPLE_SLOTS
    distinct.kept += not distinct.hashes[at]
    distinct.hashes[at] = hash


cdef inline void add_distinct(DistinctSketch* distinct, uint32_t hash) noexcept nogil:
    cdef uint32_t old[SAMPLE_SLOTS]
    cdef int at
    keep_hash(distinct, hash or 1)
    if distinct.kept > EXACT_UP_TO:
        memcpy(old, distinct.hashes, sizeof(old))
        memset(distinct.hashes, 0, sizeof(old))
        distinct.kept = 0
        distinct.halvings += 1
        for at in range(SAMPLE_SLOTS):
            if old[at]:
                keep_hash(distinct, old[at])


cdef inline uint64_t distinct_count(const DistinctSketch* distinct) noexcept nogil:
    return <uint64_t>distinct.kept << distinct.halvings


cdef inline uint64_t add_weight(TopK* top, const Host* key, uint64_t weight) noexcept nogil:
    # Returns the weight that the key is certain to have.
    cdef TopEntry* lightest = top.places
    cdef int at
    for at in range(TOP_K):
        if top.places[at].count and same_host(&top.places[at].key, key):
            top.places[at].count += weight
            return top.places[at].count - top.places[at].inherited
        if top.places[at].count < lightest.count:
            lightest = top.places + at
    lightest[0] = TopEntry(key[0], lightest.count + weight, lightest.count)
    return weight
