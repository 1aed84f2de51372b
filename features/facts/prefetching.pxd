# The trackers are far larger than the cache, so they are prefetched for a run of observations at
# once: first their buckets, and one run later the records that the buckets point to.
from libc.stdint cimport uint64_t

from nidsd.features.context.predicates cimport has_failed
from nidsd.features.facts.floods cimport Floods
from nidsd.features.facts.scans cimport Scans, sweep_key
from nidsd.features.facts.structs cimport Endpoints
from nidsd.features.facts.trackers cimport Bucket, Trackers, record_at, way_to_evict
from nidsd.features.facts.tries cimport Tries, channel_key
from nidsd.features.flows.exchanges cimport keeps_exchanges
from nidsd.features.flows.snapshots cimport Snapshot
from nidsd.features.native.primitives cimport prefetch, prefetch_all, scramble
from nidsd.features.native.tags cimport way_of

cdef enum:
    RUN = 8

cdef struct Run:        # observations whose trackers are prefetched together
    int count
    int firsts          # how many of them are their flow's first
    Snapshot* snapshots[<int>RUN]
    Endpoints ends[<int>RUN]
    int first_places[<int>RUN]

ctypedef Run Runs[3]    # the run being counted, and the next two


cdef inline void prefetch_key(Trackers trackers, uint64_t key, bint is_next, bint may_claim) noexcept nogil:
    cdef Bucket* bucket = trackers.buckets + (key & trackers.mask)
    if not is_next:
        prefetch(bucket)
        return
    cdef int way = way_of(bucket.tags, key)
    if way >= 0 or may_claim:
        way = way if way >= 0 else way_to_evict(bucket)
        prefetch_all(record_at(trackers, key, way), trackers.size)


cdef inline void prefetch_run(
    Scans scans, Floods floods, Tries tries, Run* run, bint is_next, bint is_crowded
) noexcept nogil:
    cdef Endpoints* ends
    cdef int at
    for at in range(0 if is_crowded else run.firsts):
        ends = run.ends + run.first_places[at]
        prefetch_key(scans.trackers, sweep_key(ends, ends.service), is_next, True)
        prefetch_key(scans.trackers, sweep_key(ends, ends.target), is_next, False)
        prefetch_key(scans.trackers, sweep_key(ends, ends.subnet), is_next, False)
    for at in range(run.firsts):
        if has_failed(&run.snapshots[run.first_places[at]].flow):
            ends = run.ends + run.first_places[at]
            prefetch_key(floods.trackers, ends.source ^ ends.target, is_next, True)
            prefetch_key(floods.trackers, scramble(ends.target), is_next, True)
            prefetch_key(floods.trackers, ends.prefix, is_next, True)
    for at in range(run.count):
        if keeps_exchanges(&run.snapshots[at].flow):
            prefetch_key(tries.trackers, channel_key(run.ends + at), is_next, True)
            prefetch(run.snapshots[at].exchanges)
