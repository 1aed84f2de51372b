"""Chooses a peer model's thresholds by how benign peers score. No infection has a say."""

import numpy as np

from nidsd.daemon.corpus.peers.examples import Examples
from nidsd.daemon.detection.infections.peer_model import EVEN_ODDS
from nidsd.models.datasets.dataset import Indices
from nidsd.models.info import Thresholds
from nidsd.models.preprocessing import Floats

# The shares of benign peers that may pass. Few are regular, so few of the former become leads.
BEACON_RATE, LEAD_RATE = 0.03, 0.006
ALERT_MARGIN = 0.25  # log-odds above the benign device that comes nearest to an alert


def thresholds_for(benign: Examples, odds: Floats) -> Thresholds:
    """`odds` should come from models that were not trained on these looks."""
    if not len(odds):
        return EVEN_ODDS
    peers = _greatest(odds, benign.groups(benign.peer))
    beacon, lead = np.quantile(peers, [1 - BEACON_RATE, 1 - LEAD_RATE])
    nearest = max([lead, *odds[benign.goes_on], *_second_servers(benign, odds)])
    return Thresholds(beacon=beacon, lead=lead, alert=nearest + ALERT_MARGIN)


def _greatest(odds: Floats, groups: Indices) -> Floats:
    greatest = np.full(groups.max() + 1, -np.inf, dtype=np.float32)
    np.maximum.at(greatest, groups, odds)
    return greatest


def _second_servers(benign: Examples, odds: Floats) -> Floats:
    """The scores of all servers but each device's most suspect one."""
    servers, devices = benign.groups(benign.device, benign.server), benign.groups(benign.device)
    of_server = _greatest(odds, servers)[servers]
    return of_server[of_server < _greatest(odds, devices)[devices]]
