"""Gives up root, and keeps CAP_NET_RAW alone, with which an interface can be opened again."""

import ctypes
import os
import pwd
import stat
import struct
from contextlib import suppress
from pathlib import Path

from nidsd.daemon.state.schema import FILE_NAME, LOCK_NAME, PACKETS_NAME
from nidsd.features.errors import NidsdError

PR_SET_KEEPCAPS, PR_SET_NO_NEW_PRIVS = 8, 38
CAPABILITY_VERSION = 0x20080522
NET_RAW = 1 << 13
STATE_FOLDERS = "history", PACKETS_NAME
STATE_FILES = FILE_NAME, LOCK_NAME, "outbox-", "console-token", "model-classes", "digest"


def hand_over(folder: Path, name: str) -> None:
    """Give a user what root has made of a state; but no folder that has other uses, and no link."""
    with suppress(KeyError, OSError):  # its later use says what is wrong
        user, place = pwd.getpwnam(name), os.open(folder, os.O_DIRECTORY | os.O_NOFOLLOW)
        try:
            names, owner = os.listdir(place), os.fstat(place).st_uid  # noqa: PTH208
            own = [one for one in names if one.startswith(STATE_FILES) or one in STATE_FOLDERS]
            is_shared = os.fstat(place).st_mode & stat.S_IWOTH
            is_a_state = FILE_NAME in own and len(own) == len(names) and not is_shared
            if os.geteuid() == 0 and (owner == user.pw_uid or (owner == 0 and is_a_state)):
                for one in [*own, "."]:
                    _give(
                        os.open(one, os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=place),
                        user,
                        one in STATE_FOLDERS,
                    )
        finally:
            os.close(place)


def _give(descriptor: int, user: pwd.struct_passwd, with_contents: bool = False) -> None:
    try:
        file = os.fstat(descriptor)
        if file.st_uid == 0 and (stat.S_ISDIR(file.st_mode) or file.st_nlink == 1):
            os.fchown(descriptor, user.pw_uid, user.pw_gid)
        for name in os.listdir(descriptor) if with_contents else ():
            _give(os.open(name, os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=descriptor), user)
    finally:
        os.close(descriptor)


def drop_privileges(name: str) -> None:
    """Call it before starting threads: capabilities belong to a thread."""
    try:
        user = pwd.getpwnam(name)
    except KeyError:
        raise NidsdError(f"user {name}: there is none; make it with useradd --system") from None
    if os.geteuid() == user.pw_uid:
        return
    if os.geteuid() != 0:
        raise NidsdError(f"user {name}: only root can become another user; run nidsd with sudo")
    try:
        _call("prctl", PR_SET_KEEPCAPS, 1, 0, 0, 0)
        os.initgroups(name, user.pw_gid)
        os.setresgid(user.pw_gid, user.pw_gid, user.pw_gid)
        os.setresuid(user.pw_uid, user.pw_uid, user.pw_uid)
        header = ctypes.create_string_buffer(struct.pack("Ii", CAPABILITY_VERSION, 0))
        _call("capset", header, struct.pack("6I", NET_RAW, NET_RAW, 0, 0, 0, 0))
        _call("prctl", PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    except OSError as error:
        raise NidsdError(f"cannot become user {name}: {error.strerror}") from None
    os.environ["HOME"] = user.pw_dir
    # Some modules are only imported at the first alert, which is too late to find this out.
    for module in (os.__file__, __file__):
        if not os.access(module, os.R_OK):
            raise NidsdError(f"user {name} cannot read {module}; install nidsd where it can")


def _call(function: str, *arguments: object) -> None:
    if getattr(ctypes.CDLL(None, use_errno=True), function)(*arguments):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
