"""How long a mute has left. The machine's clock may be wrong, so its uptime counts where it can."""

from sqlite3 import Connection

from nidsd.daemon.clock import JUMP, boot_id, uptime

LEFT = "time_left(made, until, boot, ends, :now)"  # in SQL; NULL for good


def time_left(
    made: int, until: int | None, boot: str | None, ends: int | None, now: int
) -> int | None:
    """`boot` and `ends` are None in a mute of version 2."""
    if until is None:
        return None
    if ends is not None and boot == boot_id():
        return ends - uptime()
    if boot and now < made:  # one of the two times is wrong, but it was made before this boot
        return until - made - uptime()
    return min(until - now, until - made)


def times_now(made: int, until: int | None, left: int | None, now: int) -> tuple[int, int | None]:
    """A mute's start and end, as the clock now has them."""
    if until is None or left is None or abs(shift := now + left - until) < JUMP:
        return made, until
    return max(made + shift, 0), until + shift


def follow_clock(state: Connection, now: int) -> None:
    """Delete the mutes that have surely ended, and tie the others to this boot and this clock.

    One of an earlier boot that does not fit the clock is left, since the clock may yet be set.
    """
    query = f"SELECT id, made, until, boot, {LEFT} FROM mutes WHERE until NOT NULL"
    for id, made, until, boot, left in state.execute(query, {"now": now}).fetchall():
        is_tied, times = boot == boot_id(), times_now(made, until, left, now)
        if left <= 0:
            if is_tied or (boot and uptime() > until - made):
                state.execute("DELETE FROM mutes WHERE id = ?", [id])
        elif times != (made, until) if is_tied else (not boot or made <= now):
            change = "UPDATE mutes SET (made, until, boot, ends) = (?, ?, ?, ?) WHERE id = ?"
            state.execute(change, [*times, boot_id(), uptime() + left, id])
