"""The kinds of entry in a list, and what a match gives."""

from typing import NamedTuple

from nidsd.features.flow_key import FlowKey

# A network may be one address. A bare address is a URL's, which a visit by name does not match.
NETWORK, BARE_ADDRESS, NAME, SUBDOMAINS, ALLOWED_NAME, ALLOWED_SUBDOMAINS = range(6)
EVERY_PORT = 0
LOOK_UP = 1 << 16  # in place of a port: a question for a name, whichever ports are listed


class Listing(NamedTuple):
    """The entry that a server has matched."""

    list_name: str
    entry: str  # an address, a network, a name, or `*.` and a name
    is_name: bool
    has_port: bool
    label: str  # the malware or threat that the list gives, if any


class Match(NamedTuple):
    """A device's contact with a listed server."""

    listing: Listing
    flow: FlowKey
    name: str  # by which the device reached the server, if any
    is_certain: bool  # that the device began it
    packets: int  # that the device sent
    sent: int  # bytes
    start: int = 0  # steady time
