"""The user's filter, compiled by libpcap: for the kernel when live, and run here in replay."""

import ctypes
import struct

import cython
from cython.cimports.libc.stdint import uintptr_t
from cython.cimports.nidsd.daemon.capture.bpf import Interpreter
from cython.cimports.nidsd.features.packets import wire
from cython.cimports.nidsd.features.packets.batches import Frame, Frames

from nidsd.features.errors import NidsdError, UsageError
from nidsd.features.packets.decode import knows_link

INSTRUCTION = struct.Struct("HBBI")
RETURN_CONSTANT = 0x06


def compile_filter(expression: str, link: int) -> bytes:
    from scapy.arch import common
    from scapy.error import Scapy_Exception

    if link in (wire.LINK_RAW, wire.LINK_RAW_OPENBSD):  # libpcap has one number for raw IP
        link = wire.LINK_RAW_BSD
    try:
        program = common.compile_filter(expression, linktype=link)
    except ImportError:
        raise NidsdError("a filter needs libpcap: install it (on Debian, libpcap0.8)") from None
    except Scapy_Exception:
        raise UsageError(
            f"filter {expression!r}: libpcap cannot compile it for link type {link};"
            " see pcap-filter(7)"
        ) from None
    return ctypes.string_at(program.bf_insns, program.bf_len * INSTRUCTION.size)


def kernel_filter(expression: str | None, link: int, snap_length: int) -> bytes:
    """A program that keeps the first `snap_length` bytes of each frame that matches."""
    if not expression:
        return INSTRUCTION.pack(RETURN_CONSTANT, 0, 0, snap_length)
    return b"".join(
        [
            INSTRUCTION.pack(code, yes, no, snap_length if code == RETURN_CONSTANT and k else k)
            for code, yes, no, k in INSTRUCTION.iter_unpack(compile_filter(expression, link))
        ]
    )


@cython.final
@cython.cclass
class FrameFilter:
    """A filter for files, with a program for each link type that it meets."""

    expression: str
    programs: dict[int, bytes]
    interpret: Interpreter

    def __init__(self, expression: str) -> None:
        self.expression = expression
        self.programs = {}

    def prepare(self, link: int) -> bytes:
        """The program for a link type; empty if nidsd skips its frames anyway."""
        if link not in self.programs:
            self.programs[link] = self.load(link) if knows_link(link) else b""
        return self.programs[link]

    def load(self, link: int) -> bytes:
        program = compile_filter(self.expression, link)
        from ctypes.util import find_library

        libpcap = ctypes.CDLL(find_library("pcap"))
        address: uintptr_t = ctypes.cast(libpcap.bpf_filter, ctypes.c_void_p).value or 0
        self.interpret = cython.cast(Interpreter, address)
        return program

    def apply(self, frames: Frames) -> None:
        """Mark the frames that do not match, so that the decoder counts and skips them."""
        link: cython.int = -1
        program: bytes = b""
        index: cython.Py_ssize_t
        for index in range(frames.count):
            frame: cython.pointer[Frame] = frames.items + index
            if frame.link != link:
                link = frame.link
                program = self.prepare(link)
            if program and frame.captured:
                data = cython.address(frames.data[frame.offset])
                if not self.interpret(program, data, frame.length, frame.captured):
                    frame.link = wire.LINK_FILTERED
