"""`mien analyze`."""


def analyze() -> None:
    """Analyse images and videos."""
