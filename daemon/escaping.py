"""Text for a terminal, a log or a spreadsheet."""

import re

# What people type, though Python does not call it printable. None of it moves or reorders text.
_HARMLESS = re.compile(
    r"([\xa0\u1680\u2000-\u200a\u202f\u205f\u3000]"  # spaces
    r"|[\U0001f300-\U0001faff]"  # emoji, some of which are newer than Python's tables
    r"|(?<=[^\x00-\x7f\u200c\u200d])[\u200c\u200d]"  # a joiner: in emoji, Persian or Hindi
    r"|(?<=\U0001f3f4)[\U000e0030-\U000e007a]{3,7}\U000e007f)"  # the rest of a region's flag
)


def printable(text: str) -> str:
    """Escapes control characters, so that no text can forge a line or steer a terminal."""
    if text.isprintable():
        return text
    pieces = _HARMLESS.split(text)
    pieces[::2] = map(strictly_printable, pieces[::2])
    return "".join(pieces)


def strictly_printable(text: str) -> str:
    """Escapes unusual spaces and joiners too, so that no name from the network can hide in them."""
    if text.isprintable():
        return text
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def csv_cell(text: str) -> str:
    """One cell on one line, which a spreadsheet will not run as a formula."""
    text = printable(text)
    if text.lstrip().startswith(("=", "+", "-", "@")):
        text = "'" + text
    needs_quotes = "," in text or ";" in text or '"' in text
    return '"' + text.replace('"', '""') + '"' if needs_quotes else text
