# cython: legacy_implicit_noexcept=True
"""Queues of records that share a fixed memory fairly.

A lane is a queue, and a group is a set of lanes. When the memory is full, the longest lane of the
largest group loses its oldest chunk. So whatever sends most displaces only itself.
"""

import cython
from cython.cimports.libc.stdint import int32_t, int64_t, uint8_t, uint32_t
from cython.cimports.libc.string import memcpy
from cython.cimports.nidsd.features.native.memory import Block
from cython.cimports.nidsd.features.ring.lanes import CHUNK, GROUPS, LANES, Chunk, Lane

GROUP_PARTS = 8  # no group takes more of the memory than one part in so many


@cython.final
@cython.cclass
class Lanes:
    """The lanes. A record's place is its chunk's number times CHUNK, plus its offset in that."""

    def __init__(self, size: int) -> None:
        self.capacity = size // CHUNK
        self.most_of_a_group = self.capacity // GROUP_PARTS
        self.data_block = Block(self.capacity * CHUNK)
        self.chunk_block = Block(self.capacity * cython.sizeof(Chunk))
        self.data = cython.cast(cython.pointer[uint8_t], self.data_block.start)
        self.chunks = cython.cast(cython.pointer[Chunk], self.chunk_block.start)
        self.count, self.level, self.hand = 1, 0, 0

    def begin(self, number: cython.int, time: int64_t) -> cython.void:
        """What is next written to this lane begins a record."""
        chunk: cython.pointer[Chunk] = self.open_chunk(number)
        chunk.first, chunk.latest = min(chunk.first, chunk.used), max(chunk.latest, time)

    def write(
        self, number: cython.int, source: cython.pointer[uint8_t], size: uint32_t
    ) -> cython.void:
        while size:
            chunk: cython.pointer[Chunk] = self.open_chunk(number)
            part: uint32_t = min(size, cython.cast(uint32_t, CHUNK - chunk.used))
            memcpy(self.data + self.lanes[number].tail * CHUNK + chunk.used, source, part)
            chunk.used += part
            source, size = source + part, size - part

    def read(
        self, place: uint32_t, skip: uint32_t, out: cython.pointer[uint8_t], size: uint32_t
    ) -> cython.void:
        """Copy a part of a record. One whose start is still there is whole."""
        chunk: int32_t = place // CHUNK
        offset: uint32_t = place % CHUNK + skip
        while size:
            while offset >= CHUNK:
                chunk, offset = self.chunks[chunk].next, offset - CHUNK
            part: uint32_t = min(size, CHUNK - offset)
            memcpy(out, self.data + chunk * CHUNK + offset, part)
            out, offset, size = out + part, offset + part, size - part

    def open_chunk(self, number: cython.int) -> cython.pointer[Chunk]:
        """The lane's last chunk, which is a new one if that was full."""
        lane: cython.pointer[Lane] = self.lanes + number
        if lane.size and self.chunks[lane.tail].used < CHUNK:
            return self.chunks + lane.tail
        group: cython.int = number // LANES
        new: int32_t = self.count
        if self.sizes[group] >= self.most_of_a_group:
            new = self.take_from(group)
        elif self.count == self.capacity:
            new = self.take_from(self.largest_group(group))
        else:
            self.count += 1
        self.chunks[new] = Chunk(-1, 0, CHUNK, 0)
        if lane.size:
            self.chunks[lane.tail].next = new
        else:
            lane.head = new
        lane.tail = new
        lane.size += 1
        self.sizes[group] += 1
        self.level = max(self.level, self.sizes[group])
        return self.chunks + new

    def largest_group(self, growing: cython.int) -> cython.int:
        """No group is above `level`, so any that is at it will do."""
        _step: cython.int
        while self.sizes[growing] < self.level:
            for _step in range(GROUPS):
                if self.sizes[self.hand] == self.level:
                    return self.hand
                self.hand = (self.hand + 1) % GROUPS
            self.level -= 1
        return growing

    def take_from(self, group: cython.int) -> int32_t:
        lanes: cython.pointer[Lane] = self.lanes + group * LANES
        longest: cython.pointer[Lane] = lanes
        at: cython.int
        for at in range(LANES):
            if lanes[at].size > longest.size:
                longest = lanes + at
        taken: int32_t = longest.head
        longest.head = self.chunks[taken].next
        longest.size -= 1
        self.sizes[group] -= 1
        return taken
