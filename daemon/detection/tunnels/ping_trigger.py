"""Finds the bursts of pings whose replies are not their copies."""

import cython
from cython.cimports.libc.stdint import uint64_t
from cython.cimports.nidsd.daemon.inventory.trigger import Trigger
from cython.cimports.nidsd.features.flows.sightings import Sighting, flow_key_of
from cython.cimports.nidsd.features.packets import wire

ECHO_REQUEST = cython.declare(cython.int, 8)
ECHO_REQUEST_V6 = cython.declare(cython.int, 128)


@cython.final
@cython.cclass
class UnevenEchoes(Trigger):  # type: ignore[misc]
    """It fires with the flow, its packets and its bytes. Of each, the requests' come first."""

    @cython.cfunc
    def on_contact(self, contact: cython.pointer[Sighting]) -> None:
        """A true reply is as long as its request. Errors and losses change the counts as well."""
        is_ping: cython.bint = (
            contact.protocol == wire.IP_ICMP and contact.icmp_type == ECHO_REQUEST
        ) or (contact.protocol == wire.IP_ICMPV6 and contact.icmp_type == ECHO_REQUEST_V6)
        if is_ping and 0 < contact.packets[0] <= contact.packets[1]:
            asked: uint64_t = cython.cast(uint64_t, contact.bytes[0]) * contact.packets[1]
            if asked != cython.cast(uint64_t, contact.bytes[1]) * contact.packets[0]:
                self.fire(flow_key_of(contact), tuple(contact.packets), tuple(contact.bytes))
