"""Text for a terminal, a log or a spreadsheet."""


def printable(text: str) -> str:
    """Escapes control characters, so that no name can forge a line or steer a terminal."""
    if text.isprintable():
        return text
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def csv_cell(text: str) -> str:
    """One cell on one line, which a spreadsheet will not run as a formula."""
    text = printable(text)
    if text.lstrip().startswith(("=", "+", "-", "@")):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if set(text) & set(',;"') else text
