"""Chooses a peer model's thresholds by how benign peers score. No infection has a say."""

from typing import NamedTuple

import numpy as np

from nidsd.daemon.corpus.peers.examples import Examples
from nidsd.daemon.detection.infections.peer_model import EVEN_ODDS
from nidsd.models.datasets.dataset import Indices
from nidsd.models.info import Thresholds
from nidsd.models.preprocessing import Floats

LEAD_RATE = 0.006  # the share of benign peers that may pass
# An alert's threshold goes by the mean of so many benign devices that come nearest to one. The very
# nearest would not do, since one odd program, or one wrong label, would then decide.
NEAREST_DEVICES = 3


class Caution(NamedTuple):
    """What differs with how much the model sees."""

    beacon_rate: float  # the share of regular benign peers that may pass
    alert_margin: float  # log-odds above those nearest devices


# Without names, a gadget's calls to its maker look much like a bot's, so more is left to leads.
WITH_NAMES, WITHOUT_NAMES = Caution(1 / 3, 0.75), Caution(1 / 2, 1.5)


def thresholds_for(benign: Examples, odds: Floats, caution: Caution) -> Thresholds:
    """`odds` should come from models that were not trained on these looks."""
    if not len(odds):
        return EVEN_ODDS
    peers = benign.groups(benign.peer)
    beacon = lead = float(np.quantile(_greatest(odds, peers), 1 - LEAD_RATE))
    regular = _greatest(np.where(benign.is_regular, odds, -np.inf), peers)
    if len(regular := regular[np.isfinite(regular)]):
        beacon = min(float(np.quantile(regular, 1 - caution.beacon_rate)), lead)
    servers, devices = benign.groups(benign.device, benign.server), benign.groups(benign.device)
    is_second = _greatest(odds, servers)[servers] < _greatest(odds, devices)[devices]
    with_facts = _greatest(np.where(benign.goes_on | is_second, odds, -np.inf), devices)
    nearest = np.sort(with_facts.clip(min=lead))[-NEAREST_DEVICES:].mean()
    return Thresholds(beacon=beacon, lead=lead, alert=nearest + caution.alert_margin)


def _greatest(odds: Floats, groups: Indices) -> Floats:
    greatest = np.full(groups.max() + 1, -np.inf, dtype=np.float32)
    np.maximum.at(greatest, groups, odds)
    return greatest
