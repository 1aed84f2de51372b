"""What 0.2.0 wrote from made-up traffic. It stands for users' files, so it is never rewritten."""

import zipfile

from tests.paths import ROOT


def released(folder):
    """A sensor's and a hub's state with what `status` said of each, messages, and a calibration."""
    with zipfile.ZipFile(ROOT / "tests/data/release-0.2.0.zip") as archive:
        archive.extractall(folder / "0.2.0")
    return folder / "0.2.0"
