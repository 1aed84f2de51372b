"""Classic BPF as in linux/filter.h, and an assembler for it that has labels."""

from collections.abc import Sequence
from typing import NamedTuple

Instruction = tuple[int, int, int, int]  # code, jump if true, jump if false, operand

# These fill the register A. A load beyond the packet's end rejects the packet.
LOAD, LOAD_U16, LOAD_LENGTH = 0x20, 0x28, 0x80
LOAD_U32_AT_X, LOAD_U16_AT_X, LOAD_U8_AT_X = 0x40, 0x48, 0x50
STORE, RECALL = 0x02, 0x60
SET_X, A_TO_X, X_TO_A = 0x01, 0x07, 0x87
ADD, ADD_X, SUBTRACT_X, AND, SHIFT_LEFT, SHIFT_RIGHT = 0x04, 0x0C, 0x1C, 0x54, 0x64, 0x74
JUMP, JUMP_IF_EQUAL, JUMP_IF_ABOVE, JUMP_IF_BITS, RETURN = 0x05, 0x15, 0x25, 0x45, 0x06

# Loads from here on give what the kernel knows of a packet.
METADATA = (1 << 32) - 0x1000
DEVICE, HARDWARE, HAS_TAG = METADATA + 8, METADATA + 28, METADATA + 48
HARDWARE_ETHERNET, HARDWARE_LOOPBACK = 1, 772


class Step(NamedTuple):
    """An instruction that names the labels it jumps to. With no label, it goes on to the next."""

    code: int
    operand: int = 0
    then: str = ""
    otherwise: str = ""


def assemble(lines: Sequence[Step | str]) -> list[Instruction]:
    """A string labels the step after it. Jumps go forward only."""
    steps: list[Step] = []
    places: dict[str, int] = {}
    for line in lines:
        if isinstance(line, str):
            places[line] = len(steps)
        else:
            steps.append(line)

    def encode(at: int, step: Step) -> Instruction:
        then, otherwise = (places[to] - at - 1 if to else 0 for to in (step.then, step.otherwise))
        if step.code == JUMP:
            return JUMP, 0, 0, then
        return step.code, then, otherwise, step.operand

    return [encode(at, step) for at, step in enumerate(steps)]
