"""Finds the moment at which an upload becomes large: for its device, or for any one peer."""

import cython
from cython.cimports.libc.stdint import uint64_t
from cython.cimports.nidsd.daemon.inventory.device import Peer
from cython.cimports.nidsd.daemon.inventory.trigger import Trigger
from cython.cimports.nidsd.features.flows.sightings import Sighting
from cython.cimports.nidsd.features.packets import wire

LEAST_UPLOAD = cython.declare(uint64_t, 10_000_000)  # bytes in an hour; a gadget's logs are less
UPLOAD_FACTOR = cython.declare(uint64_t, 10)  # times its most so far; a camera's busy hour is less
LEAST_TO_A_PEER = cython.declare(uint64_t, 100_000_000)  # bytes; a few photos or documents are less
ONE_WAY = cython.declare(uint64_t, 10)  # times what came back; a call or a VPN is more even


@cython.final
@cython.cclass
class LargeUploads(Trigger):  # type: ignore[misc]
    """It fires with the peer whose contact passes a limit, and whether that is the peer's own."""

    @cython.cfunc
    def on_peer_contact(
        self, peer: Peer, contact: cython.pointer[Sighting], end: cython.int
    ) -> None:
        sent: uint64_t = peer.device.sent_this_hour
        limit: uint64_t = max(UPLOAD_FACTOR * peer.device.most_sent, LEAST_UPLOAD)
        if peer.is_outside and sent - contact.bytes[end] <= limit < sent:
            self.fire(peer, False)
        if peer.sent - contact.bytes[end] <= LEAST_TO_A_PEER < peer.sent:
            # A shared screen is one-way too, but it goes by UDP, and not to QUIC's port.
            is_stream: cython.bint = peer.protocol != wire.IP_TCP and peer.port != 443
            if peer.is_outside and not (end or is_stream) and peer.sent > ONE_WAY * peer.received:
                self.fire(peer, True)
