"""The words of a search, from text that was typed, or pasted from a page or a message."""

import re
import unicodedata
from contextlib import suppress
from ipaddress import ip_address
from typing import NamedTuple
from urllib.parse import unquote

from nidsd.daemon.config.rules import folded
from nidsd.daemon.escaping import printable
from nidsd.daemon.findings.classes import CLASSES
from nidsd.daemon.state.history.queries import server_in

MAX_WORDS, MAX_LETTERS = 6, 1000
TITLES = {name: folded(one.title) for name, one in CLASSES.items()}
TITLE = "|".join(map(re.escape, sorted(TITLES.values(), key=len, reverse=True)))
# The first group is a word. The rest is what a headline puts between its words.
WORD = re.compile(
    rf"(?:from|to|\d[\d,]* sources|\d[\d,]* hosts(?:,? such as)?)(?!\S)|((?:{TITLE})\b|\S+)"
)
HEADLINE = re.compile(rf"\b({TITLE})( from .+? to .+?| .+? \([\da-f.:]+\))(?:: |\.? *$)")
# As a message gives it: in a command, in a link, or in brackets.
QUOTED_ID = re.compile(r"(?:\b(?:ack|mute|packets) |/findings/|\()([\da-f]{12}(?:@[\w.-]+)?)\b")
PUNCTUATION = "()<>,;\"'`\u201c\u201d\u2018\u2019"
# Letters that Unicode does not take apart, and the apostrophe that a phone types.
PLAIN_LETTERS = str.maketrans("\u00f8\u0142\u0111\u0131\u2019", "oldi'")


class Word(NamedTuple):
    """A word; or a class's title, which counts as one."""

    text: str  # as `plain` gives it
    server: str = ""  # the address or the dotted name that it is
    is_address: bool = False

    @property
    def domains(self) -> list[str]:
        """The name and all above it, since the state has only a name's registered domain."""
        labels = [] if self.is_address else self.server.split(".")
        return [".".join(labels[start:]) for start in range(len(labels) - 1)]

    @property
    def finding(self) -> tuple[str, str] | None:
        """The start of a finding's id that it may be, and the sensor that it gives."""
        match = re.fullmatch(r"([\da-f]{4,})(?:@([\w.-]*))?", self.text)
        return (match[1], match[2] or "") if match else None


def plain(text: str) -> str:
    """In lower case, and without accents."""
    if text.isascii():
        return text.lower()
    letters = unicodedata.normalize("NFKD", folded(text)).translate(PLAIN_LETTERS)
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def words_in(text: str) -> list[Word]:
    """Addresses first and then the longest, since those rule out the most."""
    words = dict.fromkeys(_word(one) for one in WORD.findall(_tidy(text)) if one)
    return sorted(words, key=lambda word: (not word.is_address, -len(word.text)))[:MAX_WORDS]


def readings_of(text: str) -> list[list[Word]]:
    """The words to look for; and then, for when they find nothing, the gist of a pasted line."""
    words, gist = words_in(text), _gist_of(text)
    return [words, gist] if gist and set(gist) != set(words) else [words]


def _gist_of(text: str) -> list[Word]:
    """An id; or a headline's class and addresses, without its names, which may have changed."""
    if match := QUOTED_ID.search(unquote(_tidy(text))):
        return [Word(match[1])]
    if not (match := HEADLINE.search(_tidy(text))):
        return []
    addresses = [word for word in words_in(match[2]) if word.is_address]
    return addresses and [*addresses, Word(match[1])]


def _tidy(text: str) -> str:
    return printable(" ".join(folded(text[:MAX_LETTERS]).split()))


def _word(text: str) -> Word:
    text = text.strip(PUNCTUATION) or text
    bare = text.rstrip(PUNCTUATION + ".:") or text
    for address in text, bare, re.sub(r"^([\d.]+|\[.+\]):\d+$", r"\1", bare):
        with suppress(ValueError):
            return Word(address := str(ip_address(address.strip("[]"))), address, True)
    if re.fullmatch(r"[\d.]+|[\da-f:]{,17}:", text) and not re.fullmatch(r"[\da-f]{5,}[.:]", text):
        return Word(text)  # the start of an address, whose last dot or colon counts
    if re.fullmatch(r"([\da-f]{4}\.){2}[\da-f]{4}", bare):  # a MAC, as switches write it
        return Word(bare.replace(".", ""))
    name = server_in(bare) or ""
    return Word(plain(bare.removeprefix("*.") or bare), name if "." in name else "")
