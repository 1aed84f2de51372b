"""What the judge says of one message."""

from typing import NamedTuple

from nidsd.features.addresses import Address


class Verdict(NamedTuple):
    """One thing that a device is doing. Times are steady."""

    facts: str  # the protocol: arp, ndp, dhcp, dhcpv6 or router_advertisement
    link: int  # a hash of the interface and the VLAN
    interface: int
    mac: int  # on its frames
    own: Address | None
    target: Address  # the address that it takes, or that of the server which it competes with
    words: str  # they follow its MAC
    doubt: str  # empty for an alert
    start: int
    packets: int
