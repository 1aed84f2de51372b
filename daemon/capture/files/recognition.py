"""Tells a capture from other files."""

from contextlib import suppress
from pathlib import Path

from nidsd.daemon.capture.files.savefile import MAGIC_SIZE, scanner_for

ENDINGS = {".pcap", ".pcapng", ".cap"}


def is_capture(path: Path) -> bool:
    """By its first bytes; or by its name, since it may be damaged, or of a format not read here."""
    if ENDINGS & set(Path(path.name.lower()).suffixes[-2:]):
        return True
    from xopen import xopen

    with suppress(Exception), path.open("rb") as raw, xopen(raw, "rb", threads=0) as file:
        scanner_for(file.read(MAGIC_SIZE), lambda name: 0)
        return True
    return False
