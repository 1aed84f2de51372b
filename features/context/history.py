# cython: legacy_implicit_noexcept=True
"""Decaying counts for a fixed number of keys, each known by its hash.

A full bucket evicts the key whose retention runs out first. The caller gives spoofable keys a
short retention, so a flood of them displaces itself and nothing else.

The counts lie by way, and a new key takes the first way that is free or forgotten. So a quiet
network uses only the start of the table's memory, however long it runs.
"""

import math

import cython
from cython.cimports.libc.stdint import INT64_MAX, int32_t, int64_t, uint32_t, uint64_t
from cython.cimports.libc.string import memset
from cython.cimports.nidsd.features.context.history import (
    KEYS_AT_ONCE,
    TICK_SHIFT,
    WAYS,
    Activity,
    Bucket,
    Decay,
    Places,
)
from cython.cimports.nidsd.features.native.memory import Block
from cython.cimports.nidsd.features.native.primitives import prefetch
from cython.cimports.nidsd.features.native.tags import way_of

KEYS = 262_144
TIME_CONSTANTS = (2, 15, 240)  # seconds in which a count decays by a factor of e
VANISHING = cython.declare(cython.float, 2**-30)
FORGOTTEN = cython.declare(uint32_t, 256 * 512)  # ticks: 36 minutes
CROWDED_WAY = cython.declare(cython.int, 3)  # a home's keys seldom reach it


def decay_after(ticks: int) -> list[float]:
    # What would be too small for a normal float is 0: arithmetic on the others is very slow.
    shares = [math.exp(-(ticks << TICK_SHIFT) / 1e6 / seconds) for seconds in TIME_CONSTANTS]
    return [share if share > 1e-6 else 0 for share in shares]


@cython.cfunc
@cython.inline
@cython.nogil
def decayed(count: cython.float, share: cython.float) -> cython.float:
    # Adding and taking away rounds a vanishing count to 0, without a branch.
    return count * share + VANISHING - VANISHING


# It has no branch, because the CPU could not predict it.
@cython.cfunc
@cython.inline
@cython.nogil
def way_to_evict(bucket: cython.pointer[Bucket], tick: uint32_t) -> cython.int:
    """The first that is empty or forgotten, or else the one whose retention runs out first."""
    least: int64_t = INT64_MAX
    way: cython.int
    for way in range(WAYS):
        left: int64_t = cython.cast(int32_t, bucket.keep_until[way] - tick)  # ticks wrap
        least = min(least, max(left + FORGOTTEN, 0) * (bucket.tags[way] != 0) * WAYS + way)
    return least & (WAYS - 1)


@cython.final
@cython.cclass
class History:
    """A set-associative hash table from keys to their decaying counts."""

    def __init__(self) -> None:
        buckets: Block = Block(KEYS // WAYS * cython.sizeof(Bucket))
        activities: Block = Block(KEYS * cython.sizeof(Activity))
        decays: Block = Block((256 + FORGOTTEN // 256) * cython.sizeof(Decay))
        self.blocks = [buckets, activities, decays]
        self.buckets = cython.cast(cython.pointer[Bucket], buckets.start)
        self.activities = cython.cast(cython.pointer[Activity], activities.start)
        self.by_low_byte = cython.cast(cython.pointer[Decay], decays.start)
        self.by_high_bytes = self.by_low_byte + 256
        self.mask, self.tick, self.crowded = KEYS // WAYS - 1, 0, 0
        for at, ticks in enumerate([*range(256), *range(0, FORGOTTEN, 256)]):
            now, recent, lasting = decay_after(ticks)
            self.by_low_byte[at] = Decay(now, recent, lasting)

    def find(self, key: uint64_t, tick: uint32_t) -> cython.pointer[Activity]:
        """A key's counts as of `tick`, or NULL."""
        way: cython.int = way_of(self.buckets[key & self.mask].tags, key)
        if way < 0:
            return cython.NULL
        activity: cython.pointer[Activity] = self.activities + self.place_of(key, way)
        self.decay(activity, tick)
        return activity

    def find_or_add(
        self, key: uint64_t, tick: uint32_t, keep: uint32_t
    ) -> cython.pointer[Activity]:
        """Like `find`, but a new key gets counts of 0. Its retention is at least `keep` ticks."""
        bucket: cython.pointer[Bucket] = self.buckets + (key & self.mask)
        way: cython.int = way_of(bucket.tags, key)
        activity: cython.pointer[Activity]
        if way >= 0:
            if cython.cast(int32_t, tick + keep - bucket.keep_until[way]) > 0:
                bucket.keep_until[way] = tick + keep
            activity = self.activities + self.place_of(key, way)
            self.decay(activity, tick)
            return activity
        way, self.tick = way_to_evict(bucket, tick), tick
        self.crowded += (way >= CROWDED_WAY) & (not bucket.tags[way])
        bucket.tags[way] = key >> 32 | 1
        bucket.keep_until[way] = tick + keep
        activity = self.activities + self.place_of(key, way)
        memset(activity, 0, cython.sizeof(Activity))
        activity.tick = tick
        return activity

    def place_of(self, key: uint64_t, way: cython.int) -> uint32_t:
        return way * (self.mask + 1) + (key & self.mask)

    def prefetch_buckets(self, keys: cython.pointer[uint64_t]) -> cython.void:
        at: cython.int
        for at in range(KEYS_AT_ONCE):
            prefetch(self.buckets + (keys[at] & self.mask))

    def prefetch_activities(self, keys: cython.pointer[uint64_t]) -> cython.void:
        """Call it some time after `prefetch_buckets`. No branch stands between two prefetches."""
        places = cython.declare(Places)
        at: cython.int
        for at in range(KEYS_AT_ONCE):
            bucket: cython.pointer[Bucket] = self.buckets + (keys[at] & self.mask)
            way: cython.int = way_of(bucket.tags, keys[at])
            places[at] = self.place_of(
                keys[at], way if way >= 0 else way_to_evict(bucket, self.tick)
            )
        for at in range(KEYS_AT_ONCE):
            prefetch(self.activities + places[at])

    def decay(self, activity: cython.pointer[Activity], tick: uint32_t) -> cython.void:
        ticks: uint32_t = tick - activity.tick
        if not ticks:
            return
        if ticks >= FORGOTTEN:
            memset(activity, 0, cython.sizeof(Activity))
            ticks = 0
        activity.tick = tick
        low: Decay = self.by_low_byte[ticks % 256]
        high: Decay = self.by_high_bytes[ticks // 256]
        now: cython.float = low.now * high.now
        recent: cython.float = low.recent * high.recent
        lasting: cython.float = low.lasting * high.lasting
        activity.flows_now = decayed(activity.flows_now, now)
        activity.packets_now = decayed(activity.packets_now, now)
        activity.bytes_now = decayed(activity.bytes_now, now)
        activity.flows_recent = decayed(activity.flows_recent, recent)
        activity.failed_recent = decayed(activity.failed_recent, recent)
        activity.novel_recent = decayed(activity.novel_recent, recent)
        activity.alike_recent = decayed(activity.alike_recent, recent)
        activity.unserved_recent = decayed(activity.unserved_recent, recent)
        activity.flows_long = decayed(activity.flows_long, lasting)
        activity.failed_long = decayed(activity.failed_long, lasting)
        activity.novel_long = decayed(activity.novel_long, lasting)
        activity.novel_failed_long = decayed(activity.novel_failed_long, lasting)
        activity.alike_long = decayed(activity.alike_long, lasting)
