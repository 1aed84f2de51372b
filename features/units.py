"""Units of time. All times are whole microseconds; compiled code has `primitives.SECOND`."""

SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
END_OF_TIME = 1 << 62
