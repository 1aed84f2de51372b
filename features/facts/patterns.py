"""The kinds of traffic that the counts recognise, and the family of attack that each is of."""

from enum import IntEnum


class Pattern(IntEnum):
    """What the facts of an incident are. structs.pxd has the same names in the same order."""

    NO_PATTERN = 0  # the model alone
    PORTS = 1  # failures on many ports of a host
    HOSTS = 2  # on one port of many hosts
    SUBNET = 3  # on many ports and hosts of a subnet
    ARP = 4  # requests for many addresses
    LOGINS = 5  # small, alike sessions or turns
    REPETITION = 6  # one answered request, again and again
    HALF_OPEN = 7  # handshakes never completed
    UNANSWERED = 8  # flows that are refused or ignored
    REFLECTED = 9  # answers that nobody asked for
    HELD = 10  # connections held open and idle
    REQUESTS = 11  # answered, at a very high rate
    PACKETS = 12  # many that carry no conversation
    STREAM = 13  # steady and one-way


REPETITION = "repetition"  # a family that no model has: it is only ever a lead
FAMILIES = {
    **dict.fromkeys(list(Pattern)[Pattern.PORTS : Pattern.LOGINS], "portscan"),
    Pattern.LOGINS: "bruteforce",
    Pattern.REPETITION: REPETITION,
    **dict.fromkeys(list(Pattern)[Pattern.HALF_OPEN :], "flood"),
}
