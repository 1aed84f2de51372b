"""Names as text, and the domain that each belongs to. A server's name is lower-case ASCII."""

import re
from pathlib import Path

import cython
from cython.cimports.libc.string import memchr, strstr
from cython.cimports.nidsd.daemon.inventory.domains import (
    EXCEPTION,
    PUBLIC,
    WILDCARD,
    Letters,
    Text,
    hash_letters,
    letters_of,
)
from cython.cimports.nidsd.daemon.inventory.recent import Recent
from cython.cimports.nidsd.features.names.notes import Note

MAX_DEVICE_NAME = 63
MAX_ESCAPES = cython.declare(cython.int, 8)  # in a device's name, which is cut before any more
MAX_ENDINGS = 1 << 20  # a hundred times as many as the list has
LONGEST_PLAIN_DOMAIN = 40
_PLAIN_DOMAIN = re.compile(r"[a-z0-9_-]{1,23}\.[a-z][a-z0-9-]{0,15}")
_ONE_TIME_NAME = re.compile(r"[0-9a-f-]{36}")  # a browser's, for one call
_endings = cython.declare(Recent, None)


def server_text(note: cython.pointer[Note]) -> str:
    """Bytes that no host name has are escaped. An address is no name, and gives nothing."""
    text = cython.declare(Text)
    digits: cython.p_char = b"0123456789abcdef"
    size: cython.int = 0
    is_numeric: cython.bint = True
    at: cython.int
    for at in range(note.size - (note.size > 0 and note.name[note.size - 1] == ord("."))):
        byte: cython.int = note.name[at]
        is_numeric &= byte == ord(".") or ord("0") <= byte <= ord("9")
        if ord(" ") <= byte <= ord("~"):
            text[size] = byte
            size += 1
        elif byte in (ord("\t"), ord("\n"), ord("\r")):
            text[size] = ord("\\")
            text[size + 1] = ord("t") if byte == 9 else ord("n") if byte == 10 else ord("r")
            size += 2
        else:
            text[size], text[size + 1] = ord("\\"), ord("x")
            text[size + 2], text[size + 3] = digits[byte >> 4], digits[byte & 15]
            size += 4
    return "" if is_numeric or memchr(text, ord(":"), size) else text[:size].decode("ascii")


def device_text(name: bytes) -> str:
    text: str = name.rstrip(b"\0").removesuffix(b".local").decode("utf-8", "replace")
    if len(text) == 36 and _ONE_TIME_NAME.fullmatch(text):
        return ""
    text, parts = text[:MAX_DEVICE_NAME], list[str]()
    start: cython.Py_ssize_t = 0
    end: cython.Py_ssize_t = 0
    letter: cython.Py_UCS4
    for letter in text:
        if not letter.isprintable():
            if len(parts) == MAX_ESCAPES:
                break
            parts.append(text[start:end] + ascii(letter)[1:-1])
            start = end + 1
        end += 1
    return ("".join(parts) + text[start:end]).strip()


def is_serial(name: str) -> bool:
    """Whether a program has made it from a MAC or a random number: six bytes in hex."""
    # The digits of a run so far. A byte may begin at any digit, so there are two runs to follow.
    whole: cython.int = 0  # that ends with a whole byte, or with the separator after one
    begun: cython.int = 0  # that ends within one
    is_parted: cython.bint = False
    letter: cython.Py_UCS4
    for letter in name:
        if letter in "0123456789abcdefABCDEF":
            whole, begun, is_parted = begun + 1 if begun else 0, whole + 1, False
        else:
            whole, begun, is_parted = whole if letter in "-_:" and not is_parted else 0, 0, True
        if whole == 12:
            return True
    return False


def domain_of(name: str) -> str:
    """The registered domain; under an ending that is not public, two plain labels; or nothing."""
    if not name.isascii():
        raise ValueError("a server's name must be escaped")
    letters: Letters = letters_of(name)
    size: cython.int = len(name)
    public: cython.int = public_labels(letters, size)
    start: cython.int = size + 1
    for _ in range(public + 1 if public else 2):
        start = label_before(letters, start) if start else 0
    if not public and size - start > LONGEST_PLAIN_DOMAIN:
        return ""
    domain: str = name[start:]
    return domain if public or _PLAIN_DOMAIN.fullmatch(domain) else ""


def is_top_level(label: Letters, size: cython.int) -> cython.bint:
    return rules_of(label, size) > 0


@cython.cfunc
def public_labels(letters: Letters, size: cython.int) -> cython.int:
    """How many labels at its end are public. The longest ending that has a rule decides."""
    if letters[0] == ord(".") or strstr(letters, b".."):
        return 0
    public: cython.int = 0
    labels: cython.int = 0
    start: cython.int = size + 1
    while start:
        start, labels = label_before(letters, start), labels + 1
        rules: cython.int = rules_of(letters + start, size - start)
        if rules < 0:
            break
        if rules:
            public = labels - 1 if rules & EXCEPTION else labels + (rules & WILDCARD != 0)
    return public


@cython.cfunc
@cython.exceptval(check=False)
def label_before(letters: Letters, start: cython.int) -> cython.int:
    """The start of the label before the one that starts here."""
    start -= 1
    while start and letters[start - 1] != ord("."):
        start -= 1
    return start


@cython.cfunc
@cython.exceptval(-2)
def rules_of(ending: Letters, size: cython.int) -> cython.int:
    """-1 if no rule ends so."""
    global _endings
    if _endings is None:
        _endings = read_endings()
    rules = _endings.get(hash_letters(0, ending, size))
    return -1 if rules is None else rules


@cython.cfunc
def read_endings() -> Recent:
    """The library's list. Its own look-up takes as long as five to twenty packets of a flood."""
    from publicsuffixlist import PSLFILE

    endings: Recent = Recent(MAX_ENDINGS)
    for line in Path(PSLFILE).read_text(encoding="utf-8").splitlines():
        if not line or line.startswith("//"):
            continue
        rules: cython.int = EXCEPTION if line[0] == "!" else WILDCARD if line[0] == "*" else PUBLIC
        rule: str = line.split()[0].lstrip("!*.")
        ending: bytes = rule.encode("ascii" if rule.isascii() else "idna")
        while ending:
            key = hash_letters(0, ending, len(ending))
            endings.put(key, (endings.get(key) or 0) | rules)
            ending, rules = ending.partition(b".")[2], 0
    return endings
