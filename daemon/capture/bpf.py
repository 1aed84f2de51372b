"""The user's filter, compiled by libpcap: for the kernel when live, and run here in replay."""

import ctypes
import struct
from functools import cache

import cython
from cython.cimports.libc.stdint import uint32_t, uintptr_t
from cython.cimports.nidsd.daemon.capture.bpf import FrameBytes, Interpreter
from cython.cimports.nidsd.features.packets import wire
from cython.cimports.nidsd.features.packets.batches import Frame, Frames

from nidsd.features.errors import NidsdError, UsageError
from nidsd.features.packets.decode import knows_link

INSTRUCTION = struct.Struct("HBBI")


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


@cython.final
@cython.cclass
class Program:
    """A filter compiled for one link type, with libpcap's interpreter."""

    def __init__(self, expression: str, link: int) -> None:
        self.code = compile_filter(expression, link)
        address: uintptr_t = _interpreter_address()
        self.interpret = cython.cast(Interpreter, address)

    def accepts(self, data: FrameBytes, length: uint32_t, captured: uint32_t) -> cython.bint:
        return self.interpret(self.code, data, length, captured) != 0


@cache
def _interpreter_address() -> int:
    from ctypes.util import find_library

    return ctypes.cast(ctypes.CDLL(find_library("pcap")).bpf_filter, ctypes.c_void_p).value or 0


@cython.final
@cython.cclass
class FrameFilter:
    """A filter for files, with a program for each link type that it meets."""

    expression: str
    programs: dict[int, Program | None]

    def __init__(self, expression: str) -> None:
        self.expression = expression
        self.programs = {}

    def prepare(self, link: int) -> Program | None:
        """The program for a link type; none if nidsd skips its frames anyway."""
        if link not in self.programs:
            self.programs[link] = Program(self.expression, link) if knows_link(link) else None
        return self.programs[link]

    def apply(self, frames: Frames) -> None:
        """Mark the frames that do not match, so that the decoder counts and skips them."""
        link: cython.int = -1
        program: Program | None = None
        index: cython.Py_ssize_t
        for index in range(frames.count):
            frame: cython.pointer[Frame] = frames.items + index
            if frame.link != link:
                link = frame.link
                program = self.prepare(link)
            if program is not None and frame.captured:
                data = cython.address(frames.data[frame.offset])
                if not program.accepts(data, frame.length, frame.captured):
                    frame.link = wire.LINK_FILTERED
