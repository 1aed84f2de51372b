"""What the kernel says of a network device, in this process's network namespace."""

import fcntl
import socket
import struct
from fnmatch import fnmatchcase
from pathlib import Path

from nidsd.features.errors import NidsdError

ANY = "any"
SIOCGIFFLAGS = 0x8913
IFF_RUNNING = 0x40
HAS_PACKET_SOCKETS = hasattr(socket, "AF_PACKET")
NO_PERMISSION = (
    "no permission to capture: it takes CAP_NET_RAW. Run nidsd with sudo, or from its systemd"
    " unit, which grants that capability alone"
)


def check_permission(name: str) -> None:
    try:
        if HAS_PACKET_SOCKETS:
            socket.socket(socket.AF_PACKET, socket.SOCK_RAW, 0).close()
    except PermissionError:
        raise NidsdError(f"{name}: {NO_PERMISSION}") from None


def index_of(name: str) -> int | None:
    try:
        return socket.if_nametoindex(name)
    except OSError:
        return None


def is_pattern(name: str) -> bool:
    return name == ANY or any(sign in name for sign in "*?[")


def matching(pattern: str) -> dict[int, str]:
    """The devices that fit, by index."""
    present = sorted(socket.if_nameindex())
    return {index: name for index, name in present if pattern == ANY or fnmatchcase(name, pattern)}


def absence(name: str) -> str:
    present = ", ".join(device for _, device in socket.if_nameindex())
    return f"{name}: no such interface (there are: {present})"


def is_running(name: str, descriptor: int) -> bool:
    """`descriptor` is any socket's."""
    try:
        answer = fcntl.ioctl(descriptor, SIOCGIFFLAGS, struct.pack("40s", name.encode()))
    except OSError:
        return False
    return bool(struct.unpack_from("H", answer, 16)[0] & IFF_RUNNING)


def receive_drops() -> dict[str, int]:
    """Frames that each card or its driver has dropped, since the device was made."""
    drops = {}
    for line in Path("/proc/self/net/dev").read_text(errors="replace").splitlines()[2:]:
        name, _, counters = line.rpartition(":")
        drops[name.strip()] = sum(map(int, counters.split()[3:5]))
    return drops
