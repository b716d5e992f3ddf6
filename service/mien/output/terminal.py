"""Text for a terminal."""


def printable(text: str) -> str:
    """Keep a file name or a label from steering the terminal."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)
