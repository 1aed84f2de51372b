"""The program that the kernel runs on a packet socket: the user's filter, behind a few tests.

What they accept goes on to snap_length.py, which says how much of it to keep.

The kernel shows a filter no VLAN tag. So if the filter speaks of VLANs, tagged frames are let
through, and the ring judges them with their tags on. The same goes for frames that have no
Ethernet header, on a socket that several devices share.
"""

import ctypes
import errno
import re
import socket
import struct
from collections.abc import Collection

from nidsd.daemon.capture.bpf import INSTRUCTION, Program
from nidsd.daemon.capture.live.instructions import (
    DEVICE,
    HARDWARE,
    HARDWARE_ETHERNET,
    HARDWARE_LOOPBACK,
    HAS_TAG,
    JUMP,
    JUMP_IF_EQUAL,
    LOAD,
    METADATA,
    RETURN,
    Instruction,
)
from nidsd.daemon.capture.live.snap_length import HEADERS, snap_program
from nidsd.features.errors import UsageError

MAX_DEVICES = 255  # that a program can choose: a jump skips no more instructions
SO_ATTACH_FILTER = 26
ACCEPT, REJECT = (RETURN, 0, 0, HEADERS), (RETURN, 0, 0, 0)


class KernelFilter:
    """A filter for one socket. Making it shows that libpcap and the kernel both take it."""

    def __init__(
        self,
        expression: str | None,
        link: int,
        *,
        is_shared: bool,
        reads_names: bool,
        keeps_whole: bool = False,
    ) -> None:
        self.program = Program(expression, link) if expression else None
        self.names_vlans = bool(re.search(r"\bvlan\b", expression or ""))
        self._instructions = snap_program(reads_names, keeps_whole)
        if not expression or not self.program:
            return
        own = list(INSTRUCTION.iter_unpack(self.program.code))
        tests = (_accept_unframed() if is_shared else []) + _accept_tagged() * self.names_vlans
        title = f"filter {expression if len(expression) < 60 else expression[:50] + '...'!r}"
        if tests and any(code & 0xE7 == LOAD and k >= METADATA for code, _, _, k in own):
            raise UsageError(
                f"{title}: inbound, outbound and ifindex do not go with vlan, any or a pattern"
            )
        self._instructions = _go_on_if_accepted(tests + own) + self._instructions
        try:
            with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as trial:
                self.attach(trial, range(MAX_DEVICES) if is_shared else None)
        except OSError as error:
            raise UsageError(f"{title}: {_refusal(error, len(own))}") from None

    def attach(self, target: socket.socket, devices: Collection[int] | None) -> None:
        """Take packets from the devices of these indices alone, or from all."""
        choice = [] if devices is None else _reject_all_but(devices)
        try:
            _attach(target, choice + self._instructions)
        except OSError as error:
            if error.errno != errno.ENOMEM:
                raise
            # A socket's allowance must hold both the old program and the new.
            _attach(target, [*choice, ACCEPT])
            _attach(target, choice + self._instructions)


def _go_on_if_accepted(program: list[Instruction]) -> list[Instruction]:
    """Where it would accept, it jumps to whatever follows it."""
    return [
        (JUMP, 0, 0, len(program) - at - 1) if one[0] == RETURN and one[3] else one
        for at, one in enumerate(program)
    ]


def _reject_all_but(devices: Collection[int]) -> list[Instruction]:
    tests = [(JUMP_IF_EQUAL, len(devices) - at, 0, index) for at, index in enumerate(devices)]
    return [(LOAD, 0, 0, DEVICE), *tests, REJECT]


def _accept_unframed() -> list[Instruction]:
    framed = (JUMP_IF_EQUAL, 2, 0, HARDWARE_ETHERNET), (JUMP_IF_EQUAL, 1, 0, HARDWARE_LOOPBACK)
    return [(LOAD, 0, 0, HARDWARE), *framed, ACCEPT]


def _accept_tagged() -> list[Instruction]:
    return [(LOAD, 0, 0, HAS_TAG), (JUMP_IF_EQUAL, 1, 0, 0), ACCEPT]


def _attach(target: socket.socket, instructions: list[Instruction]) -> None:
    if len(instructions) > 0xFFFF:  # the count has 16 bits
        raise OSError(errno.EINVAL, "Invalid argument")
    code = ctypes.create_string_buffer(b"".join(INSTRUCTION.pack(*one) for one in instructions))
    description = struct.pack("HP", len(instructions), ctypes.addressof(code))
    target.setsockopt(socket.SOL_SOCKET, SO_ATTACH_FILTER, description)


def _refusal(error: OSError, length: int) -> str:
    cure = "shorten it, as with net in place of many hosts"
    if error.errno == errno.ENOMEM:
        cure += ", or raise the sysctl net.core.optmem_max"
    return f"the kernel refuses its {length:,} instructions ({error.strerror}); {cure}"
