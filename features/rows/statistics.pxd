# Statistics of a Series. One of no values is 0, and so is a ratio whose divisor is 0.
from libc.math cimport sqrt
from libc.stdint cimport uint64_t

from nidsd.features.flows.record cimport Series


cdef inline double ratio(double dividend, double divisor) noexcept nogil:
    return dividend / divisor if divisor else 0


cdef inline double mean(const Series* series) noexcept nogil:
    return ratio(series.sum, series.count)


cdef inline double variance(const Series* series) noexcept nogil:
    # Centred on the whole part of the mean in integers, so nothing cancels in floating point.
    if series.count < 2:
        return 0
    cdef uint64_t whole = series.sum // series.count
    cdef uint64_t rest = series.sum % series.count
    cdef double centred = series.squares - whole * (series.sum + rest)
    return max(centred - <double>rest * rest / series.count, 0.0) / (series.count - 1)


cdef inline double deviation(const Series* series) noexcept nogil:
    return sqrt(variance(series))


cdef inline Series merged(const Series* one, const Series* other) noexcept nogil:
    if not one.count or not other.count:
        return one[0] if one.count else other[0]
    return Series(
        one.sum + other.sum,
        one.squares + other.squares,
        one.count + other.count,
        min(one.least, other.least),
        max(one.most, other.most),
    )
