"""A made-up model of peers, so that tests of what follows a verdict depend on no training."""

import tempfile
from functools import cache
from pathlib import Path

import numpy as np

from nidsd.models.info import Architecture, ModelInfo, Thresholds, Training
from nidsd.models.model import Model
from nidsd.models.model_file import save_model
from nidsd.models.preprocessing import Preprocessor

# The model is the surer, the higher the server's port, and a little as contacts go on.
# Ports 80 and 443 can make a beacon.
HARMLESS, DOUBTFUL, SURE = 22, 2000, 6000
_folder = tempfile.TemporaryDirectory()


@cache
def by_port(lead=1000, alert=5000):
    """The path of its file. It takes a peer for a shell if most of its contacts are commands."""
    least = Thresholds(beacon=np.log(50), lead=np.log(lead), alert=np.log(alert))
    info = ModelInfo(
        name="by-port",
        architecture=Architecture(name="shallow"),
        features=["server_port", "commands", "contacts"],
        preparation="log_z",
        classes=["benign", "bot", "shell"],
        families=[],
        thresholds={"with_names": least, "without_names": least},
        training=Training(data=[], rows=0),
    )
    zeros, ones = np.zeros(3, np.float32), np.ones(3, np.float32)
    tensors = Preprocessor(True, zeros, zeros, ones, zeros, ones).tensors() | {
        "layers.0.weight": np.float32([[0, 0, 0], [1, 0, 0.1], [1, 20, 0.1]]),
        "layers.0.bias": np.float32([0, 0, -8]),
    }
    save_model(Model(info, tensors), path := Path(_folder.name, f"{lead}-{alert}.safetensors"))
    return str(path)


def only_beacons():
    """With it, every regular peer on a port above 50 is a lead, and nothing else is."""
    return by_port(10**5, 10**9)
