"""Finds the peers that have had enough contacts to show a rhythm."""

import cython
from cython.cimports.libc.stdint import uint64_t
from cython.cimports.nidsd.daemon.inventory.device import Peer
from cython.cimports.nidsd.daemon.inventory.trigger import Trigger
from cython.cimports.nidsd.features.flows.sightings import Sighting

# In contacts. With fewer, a page that loads a few alike things would seem regular.
FIRST_LOOK = cython.declare(uint64_t, 16)
# A peer with no rhythm is looked at again after a quarter more, but at most this many.
MOST_BETWEEN_LOOKS = cython.declare(uint64_t, 256)


@cython.final
@cython.cclass
class RepeatedContacts(Trigger):  # type: ignore[misc]
    """It fires with a server's peer now and then, until that has been reported."""

    @cython.cfunc
    def on_peer_contact(
        self, peer: Peer, contact: cython.pointer[Sighting], end: cython.int
    ) -> None:
        if peer.watched >= max(peer.next_look, FIRST_LOOK) and not end and not peer.is_reported:
            peer.next_look = peer.watched + min(peer.watched // 4, MOST_BETWEEN_LOOKS)
            self.fire(peer)
