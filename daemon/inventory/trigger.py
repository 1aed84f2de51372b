"""The base of a listener's compiled test. Contacts are too many to call Python for each."""

from collections.abc import Callable

import cython
from cython.cimports.nidsd.daemon.inventory.device import Peer
from cython.cimports.nidsd.features.flows.sightings import Sighting
from cython.cimports.nidsd.features.flows.structs import Ending


@cython.cclass
class Trigger:
    """A subclass overrides what it wants, and calls `fire` for the few contacts that matter."""

    def __init__(self, fire: Callable[..., None]) -> None:
        self.fire = fire

    def on_contact(self, contact: cython.pointer[Sighting]) -> None:
        """For each contact, whether or not it is a device's."""

    def on_peer_contact(
        self, peer: Peer, contact: cython.pointer[Sighting], end: cython.int
    ) -> None:
        """Once the contact has been added to a peer, whose device is that end of it."""

    def on_ending(self, peer: Peer, ending: cython.pointer[Ending]) -> None:
        """For a flow whose client is the peer's device, if a detector needs ENDINGS."""
