"""What all the files that nidsd writes have in common."""

import os
from contextlib import suppress
from pathlib import Path

STANDARD_OUTPUT = "-"
MODE = 0o640  # who talks to whom is private
RESERVE_BYTES = 16 * 1024 * 1024  # of a disk, or a tenth of a small one, is left for alerts


def create(path: Path) -> int:
    """Open a file, or make it. What root makes belongs to the folder's owner, who will need it."""
    try:
        descriptor = os.open(path, os.O_CREAT | os.O_EXCL | os.O_RDWR, MODE)
    except FileExistsError:
        return os.open(path, os.O_RDWR)
    _inherit_owner(descriptor, path.parent)
    return descriptor


def replace_file(path: Path, *parts: bytes) -> None:
    """Whole or not at all, even at a power cut. Its owner is as for `create`."""
    new = path.with_suffix(".new")
    new.unlink(missing_ok=True)
    with os.fdopen(create(new), "wb") as file:
        file.writelines(parts)
        file.flush()
        os.fsync(file)
    new.replace(path)


def make_folder(path: Path) -> None:
    """If there is none. Its owner is as for `create`."""
    if not path.is_dir():
        path.mkdir(0o750, parents=True, exist_ok=True)
        descriptor = os.open(path, os.O_DIRECTORY | os.O_NOFOLLOW)
        _inherit_owner(descriptor, path.absolute().parent)
        os.close(descriptor)


def _inherit_owner(descriptor: int, folder: Path) -> None:
    parent = folder.stat()
    if os.geteuid() == 0 != parent.st_uid:
        with suppress(OSError):  # some file systems have no owners
            os.fchown(descriptor, parent.st_uid, parent.st_gid)


def reserve_of(total: int) -> int:
    return min(RESERVE_BYTES, total // 10)


def free_space(file: int | Path) -> tuple[int, int]:
    """Free and total bytes of the disk that a path or a descriptor is on."""
    disk = os.statvfs(file)
    return disk.f_bavail * disk.f_frsize, disk.f_blocks * disk.f_frsize
