"""How much of a name is new, and whether that is the key of an ordinary look-up."""

import cython
from cython.cimports.libc.stdint import uint64_t
from cython.cimports.nidsd.daemon.detection.tunnels.dns_names import PIECES, Shape
from cython.cimports.nidsd.daemon.detection.tunnels.seen import Tag, is_new
from cython.cimports.nidsd.daemon.inventory.domains import Letters, is_top_level
from cython.cimports.nidsd.daemon.inventory.lookups import Question

# In letters.
PIECE = cython.declare(cython.int, 8)  # a shorter one would come again by chance
SHORTEST_ID = cython.declare(cython.int, 24)
LONGEST_DIGEST = cython.declare(cython.int, 64)
BESIDE_A_DIGEST = cython.declare(cython.int, 12)  # such as a file's size and type
LONGEST_REFERENCE = cython.declare(cython.int, 40)
# A machine's name has hyphens more often than this, and base64 less.
LETTERS_PER_HYPHEN = cython.declare(cython.int, 12)
ADDRESS_LABELS = cython.declare(cython.int, 3)  # numbers, with which a reversed address begins


def shape_of(question: Question, pieces: cython.pointer[Tag]) -> Shape:
    """A letter is new unless it lies in a piece of a label that `pieces` has, and gains."""
    name: Letters = cython.cast(Letters, question.sighting.note.name)
    end: cython.int = question.sighting.note.size
    for _ in range(question.domain.count(".") + 1 if question.domain else 0):
        end -= 1
        while end > 0 and name[end] != ord("."):
            end -= 1
    shape: Shape = Shape(0, 0, False, False, False)
    start: cython.int = 0
    digest: cython.int = 0
    numbers: cython.int = 0  # of the first labels; or -1 after any other
    follows_new: cython.bint = False
    while start < end:
        label: Letters = name + start
        piece: uint64_t = 0
        size: cython.int = 0
        new: cython.int = 0
        pending: cython.int = 0  # letters since the last piece that was known
        hyphens: cython.int = 0
        while start + size < end and label[size] != ord("."):
            piece = piece << 8 | label[size] & 0xFF
            hyphens += label[size] == ord("-")
            size, pending = size + 1, pending + 1
            if not is_new(pieces, PIECES, piece):
                new, pending = new + max(pending - PIECE, 0), 0
        new += pending
        number: cython.int = number_in(label, size)
        numbers = numbers + 1 if numbers >= 0 and (size == 1 or 0 <= number < 256) else -1
        is_worded: cython.bint = size >= SHORTEST_ID and LETTERS_PER_HYPHEN * hyphens > size
        shape.is_reference |= numbers == ADDRESS_LABELS or is_worded or label[0] == ord("_")
        if follows_new and size <= 3 and not shape.is_reference:  # longer ones are words too
            shape.is_reference = is_top_level(label, size)
        follows_new = 2 * new > size
        digest += size * (follows_new and size in (26, 32, 40, 52))  # in hex or base32
        shape.has_id |= size >= SHORTEST_ID and not is_worded
        shape.new, shape.number = shape.new + new, shape.number + max(number, 0)
        start += size + 1
    shape.is_reference &= shape.new <= LONGEST_REFERENCE
    shape.is_digest = 0 < digest <= LONGEST_DIGEST and shape.new <= digest + BESIDE_A_DIGEST
    return shape


@cython.cfunc
@cython.exceptval(check=False)
def number_in(label: Letters, size: cython.int) -> cython.int:
    """-1 if it is none, or is too long for a counter."""
    number: cython.int = 0
    at: cython.int
    for at in range(size):
        if at == 6 or not ord("0") <= label[at] <= ord("9"):
            return -1
        number = 10 * number + label[at] - ord("0")
    return number
