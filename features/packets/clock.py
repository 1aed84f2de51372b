# cython: legacy_implicit_noexcept=True
"""Turns the times that packets carry into steady time, which timers can trust.

- A step of up to 10 s either way is taken as it is.
- A bigger jump waits for the next three packets. If one of them carries on from the old time,
  the jump was a bad stamp, and its packet takes the last time, as does a packet with no time.
- A confirmed jump forward is a silence. After a confirmed jump back, steady time carries on
  from where it was, and `skew` is what it has gained on the stamps.
- A live source knows how much time has really passed. A silence is no longer than that, and the
  rest of a jump forward goes into `skew` too.
- Stamps that jump to and fro would so drive steady time up without end. Past HORIZON, a step
  forward takes at most a small share of the time left until LAST_TIME, which is never reached.
"""

import cython
from cython.cimports.libc.stdint import int64_t, uint64_t
from cython.cimports.libc.string import memmove
from cython.cimports.nidsd.features.native.primitives import SECOND
from cython.cimports.nidsd.features.packets.batches import NO_TIME, Packet, Packets

BIG_JUMP = cython.declare(int64_t, 10 * SECOND)
LOOKAHEAD = cython.declare(cython.int, 3)  # later packets that must confirm a big jump
MAX_WAITING = LOOKAHEAD
HORIZON = cython.declare(int64_t, (1 << 36) * cython.cast(int64_t, SECOND))  # above any stamp
LAST_TIME = cython.declare(int64_t, 2 * HORIZON)  # added to any stamp, still a four-digit year
SHARE_BITS = cython.declare(cython.int, 22)  # at first four hours, in which all is forgotten


@cython.final
@cython.cclass
class Clock:
    """The capture's clock, which gives each packet its steady time and counts bad stamps."""

    # The highest stamp accepted since the last jump back.
    latest = cython.declare(int64_t, visibility="readonly")
    longest_silence = cython.declare(int64_t, visibility="public")  # 0 if it is not known
    previous: int64_t
    skew: int64_t
    resume_at: int64_t
    steps_back: uint64_t
    bad_stamps: uint64_t
    jumps_back: uint64_t

    def anomalies(self) -> dict[str, int]:
        return {
            "step_back": self.steps_back,
            "bad_stamp": self.bad_stamps,
            "jump_back": self.jumps_back,
        }

    def settle(self, packets: Packets, no_more: cython.bint) -> int:
        """Give the packets steady times. Returns how many have one; the rest await later ones."""
        index: cython.Py_ssize_t = 0
        with cython.nogil:
            while index < packets.count:
                index = self.stamp_run(packets, index)
                if index == packets.count:
                    break
                later: cython.Py_ssize_t = packets.count - index - 1
                if self.jumps(packets.items[index].time) and later < LOOKAHEAD and not no_more:
                    break
                self.stamp(packets.items + index, min(later, LOOKAHEAD))
                index += 1
        return index

    def keep_waiting(self, packets: Packets, settled: cython.Py_ssize_t) -> None:
        """Leave in the batch only the packets that `settle` could not time yet."""
        packets.count -= settled
        memmove(packets.items, packets.items + settled, packets.count * cython.sizeof(Packet))

    def restart(self, steady: int64_t) -> None:
        """The next packet is the first of another capture, and comes at this steady time."""
        self.latest = self.previous = 0
        self.resume_at = steady

    def tick(self, time: int64_t) -> int:
        """Accept a time that no packet carries, as on a quiet link. Returns steady time."""
        self.accept(time)
        return self.latest + self.skew

    @cython.cfunc
    @cython.nogil
    def stamp_run(self, packets: Packets, index: cython.Py_ssize_t) -> cython.Py_ssize_t:
        """What `stamp` does while time simply goes on. Returns the index at which it does not."""
        latest: int64_t = self.latest
        skew: int64_t = self.skew
        if self.resume_at or self.previous != latest:
            return index
        while index < packets.count:
            packet: cython.pointer[Packet] = packets.items + index
            if not 0 <= packet.time - latest <= BIG_JUMP or packet.time + skew > HORIZON:
                break
            latest = packet.time
            packet.time, packet.skew = latest + skew, skew
            index += 1
        self.latest = self.previous = latest
        return index

    @cython.cfunc
    @cython.nogil
    def jumps(self, time: int64_t) -> cython.bint:
        return time != NO_TIME and not -BIG_JUMP <= time - self.latest <= BIG_JUMP

    @cython.cfunc
    @cython.nogil
    def stamp(self, packet: cython.pointer[Packet], following: cython.int) -> cython.void:
        if packet.time == NO_TIME:
            packet.time = self.previous
        elif self.jumps(packet.time) and self.contradicted(packet, following):
            self.bad_stamps += 1
            packet.time = self.previous
        else:
            self.steps_back += packet.time < self.previous
            self.accept(packet.time)
            self.previous = packet.time
        if self.resume_at:
            self.skew = self.resume_at - packet.time
            self.resume_at = 0
        packet.skew = self.skew
        packet.time += self.skew

    @cython.cfunc
    @cython.nogil
    def contradicted(self, packet: cython.pointer[Packet], following: cython.int) -> cython.bint:
        if not self.latest:  # the first packet has no old time to return to
            return False
        index: cython.int
        for index in range(1, following + 1):
            time: int64_t = packet[index].time
            carries_on: cython.bint = time != NO_TIME and time >= self.latest - BIG_JUMP
            if carries_on and (packet.time < self.latest or time < packet.time - BIG_JUMP):
                return True
        return False

    @cython.cfunc
    @cython.nogil
    def accept(self, time: int64_t) -> cython.void:
        if time < self.latest - BIG_JUMP:
            self.jumps_back += 1
            self.skew += self.latest - time
            self.latest = self.previous = time
        elif self.latest and 0 < self.longest_silence < time - self.latest - BIG_JUMP:
            self.skew -= time - self.latest - self.longest_silence
            self.previous = time
        elif time + self.skew > HORIZON:
            longest: int64_t = max(LAST_TIME - self.latest - self.skew, 0) >> SHARE_BITS
            self.skew -= max(time - self.latest - longest, 0)
        self.latest = max(self.latest, time)
