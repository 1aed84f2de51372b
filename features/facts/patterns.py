"""The kinds of traffic that the counts recognise, and the family of attack that each is of."""

from enum import IntEnum


class Pattern(IntEnum):
    """What the facts of an incident are. structs.pxd has the same names in the same order."""

    NO_PATTERN = 0  # the model alone
    PORTS = 1  # failures on many ports of a host
    HOSTS = 2  # on one port of many hosts
    SUBNET = 3  # on many ports and hosts of a subnet
    ARP = 4  # requests for many addresses
    LOGINS = 5  # tries at one service
    WEB_PROBES = 6  # tries at a web server's pages or parameters
    WORK = 7  # a connection that goes further than the failed tries before it
    REPETITION = 8  # one answered request, again and again
    HALF_OPEN = 9  # handshakes never completed
    UNANSWERED = 10  # flows that are refused or ignored
    REFLECTED = 11  # answers that nobody asked for
    HELD = 12  # connections held open and idle
    REQUESTS = 13  # answered, at a very high rate
    PACKETS = 14  # many that carry no conversation
    STREAM = 15  # steady and one-way


# Two families that no model has. The one follows from guessing, and the other is only ever a lead.
BREAKIN, REPETITION = "breakin", "repetition"
FAMILIES = {
    **dict.fromkeys(list(Pattern)[Pattern.PORTS : Pattern.LOGINS], "portscan"),
    Pattern.LOGINS: "bruteforce",
    Pattern.WEB_PROBES: "webattack",
    Pattern.WORK: BREAKIN,
    Pattern.REPETITION: REPETITION,
    **dict.fromkeys(list(Pattern)[Pattern.HALF_OPEN :], "flood"),
}


def patterns_of(family: str) -> list[Pattern]:
    """The one family of a binary model, `attack`, takes those of every family that a model has."""
    if family == "attack":
        return [one for one, name in FAMILIES.items() if name not in (BREAKIN, REPETITION)]
    return [one for one, name in FAMILIES.items() if name == family]
