"""Finds the moment at which a device's upload becomes far larger than any before."""

import cython
from cython.cimports.libc.stdint import uint64_t
from cython.cimports.nidsd.daemon.inventory.device import Peer
from cython.cimports.nidsd.daemon.inventory.trigger import Trigger
from cython.cimports.nidsd.features.flows.sightings import Sighting

LEAST_UPLOAD = cython.declare(uint64_t, 10_000_000)  # bytes in an hour; a gadget's logs are less
UPLOAD_FACTOR = cython.declare(uint64_t, 10)  # times its most so far; a camera's busy hour is less


@cython.final
@cython.cclass
class LargeUploads(Trigger):  # type: ignore[misc]
    """It fires with the peer whose contact takes the hour's upload over the limit."""

    @cython.cfunc
    def on_peer_contact(
        self, peer: Peer, contact: cython.pointer[Sighting], end: cython.int
    ) -> None:
        sent: uint64_t = peer.device.sent_this_hour
        limit: uint64_t = max(UPLOAD_FACTOR * peer.device.most_sent, LEAST_UPLOAD)
        if peer.is_outside and sent - contact.bytes[end] <= limit < sent:
            self.fire(peer)
