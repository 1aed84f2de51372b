"""Gathers the peers that are due for a look into batches."""

from nidsd.daemon.detection.detector import Detector
from nidsd.daemon.detection.infections.profiles import Profiles
from nidsd.daemon.inventory.listener import Peer
from nidsd.features.needs import Needs
from nidsd.features.units import SECOND
from nidsd.models.preprocessing import Floats

GATHERING = 2 * SECOND  # of capture time, so that no batch of packets changes what is judged


class Looks(Detector):
    """The base of the detector of infections, and of the gatherer of its training rows."""

    needs = Needs.SIGHTINGS | Needs.ENDINGS

    def judge(self, peers: list[Peer], rows: Floats, reads_names: bool) -> None:
        """Each peer has a row of PEER_FEATURES."""
        raise NotImplementedError

    def trigger(self) -> Profiles:
        self._profiles = Profiles(
            lambda: self.tracker.at(self.share, self.inventory.now + GATHERING, self.catch_up)
        )
        return self._profiles

    def catch_up(self, now: int) -> None:
        peers, rows = self._profiles.take_due()
        if peers:
            self.judge(peers, rows, self._profiles.reads_names)
