"""`nidsd packets`."""

import argparse
import os
import sys
from pathlib import Path

from nidsd.daemon.cli.state_flags import add_state, state_folder
from nidsd.daemon.paths import STANDARD_OUTPUT
from nidsd.daemon.state import views
from nidsd.daemon.state.access import is_in_use, opened
from nidsd.daemon.state.database import is_hub
from nidsd.daemon.state.packets.files import path_of
from nidsd.daemon.wording import size
from nidsd.features.errors import NidsdError, UsageError

OWNER_ONLY = 0o600  # packets hold payload


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("id", metavar="ID", help="An incident's id, or the start of it.")
    text = "The new capture file; - is standard output."
    add("--out", required=True, metavar="FILE", help=text)
    add_state(parser)


def run(flags: argparse.Namespace) -> None:
    folder = state_folder(flags)
    with opened(folder) as state:
        finding, is_at_hub = views.finding_by_id(state, flags.id), is_hub(state)
    if finding.is_lead:
        raise NidsdError(f"{finding.id} is a lead, and only alerts keep their packets")
    if is_at_hub:
        raise NidsdError(_at_a_sensor(finding))
    content = _read(folder, finding)
    if flags.out == STANDARD_OUTPUT:
        _print(content)
    else:
        _save(content, Path(flags.out))
        print(f"Wrote {size(len(content))} to {flags.out}. Wireshark opens it.", file=sys.stderr)


def _at_a_sensor(finding: views.StoredFinding) -> str:
    if not finding.sensor:
        return "packets stay at the sensors, and this finding is the hub's own"
    command = f"nidsd packets {finding.id.partition('@')[0]} --out FILE"
    return f"packets stay at the sensor; on {finding.sensor}, run: {command}"


def _read(folder: Path, finding: views.StoredFinding) -> bytes:
    path = path_of(folder, finding.id)
    try:
        return path.read_bytes()
    except FileNotFoundError:
        if not path.parent.is_dir():
            raise NidsdError("no packets are kept: nidsd runs without --keep-packets") from None
    causes = "they were pushed out for lack of room, or it was raised without --keep-packets"
    soon = "; if it was raised just now, try again" * (finding.is_open and is_in_use(folder))
    raise NidsdError(f"{finding.id} has no packets: {causes}{soon}")


def _print(content: bytes) -> None:
    if sys.stdout.isatty():
        raise UsageError("--out -: packets are not text; pipe them to a program, or name a file")
    sys.stdout.buffer.write(content)
    sys.stdout.buffer.flush()


def _save(content: bytes, path: Path) -> None:
    """To a new file, whole or not at all."""
    try:
        descriptor = os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, OWNER_ONLY)
    except FileExistsError:
        raise UsageError(f"--out {path}: it exists; name a new file") from None
    except OSError as error:
        raise UsageError(f"--out {path}: it cannot be written: {error.strerror}") from None
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
    except OSError as error:
        path.unlink()
        raise NidsdError(f"--out {path}: {error.strerror}") from None
