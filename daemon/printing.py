"""Text for a terminal or a log."""


def printable(text: str) -> str:
    """Escapes control characters, so that no name can forge a line or steer a terminal."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)
