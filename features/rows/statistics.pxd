# What a RunningStats gives. A statistic of no values is 0, and so is a ratio whose divisor is 0.
from libc.math cimport sqrt
from libc.stdint cimport uint64_t

from nidsd.features.flows.structs cimport RunningStats


cdef inline double ratio(double dividend, double divisor) noexcept nogil:
    return dividend / divisor if divisor else 0


cdef inline double mean(const RunningStats* stats) noexcept nogil:
    return ratio(stats.sum, stats.count)


cdef inline double variance(const RunningStats* stats) noexcept nogil:
    # Centred on the whole part of the mean in integers, so nothing cancels in floating point.
    if stats.count < 2:
        return 0
    cdef uint64_t whole = stats.sum // stats.count
    cdef uint64_t rest = stats.sum % stats.count
    cdef double centred = stats.squares - whole * (stats.sum + rest)
    return max(centred - <double>rest * rest / stats.count, 0.0) / (stats.count - 1)


cdef inline double deviation(const RunningStats* stats) noexcept nogil:
    return sqrt(variance(stats))


cdef inline RunningStats merged(const RunningStats* one, const RunningStats* other) noexcept nogil:
    if not one.count or not other.count:
        return one[0] if one.count else other[0]
    return RunningStats(
        one.sum + other.sum,
        one.squares + other.squares,
        one.count + other.count,
        min(one.least, other.least),
        max(one.most, other.most),
    )
