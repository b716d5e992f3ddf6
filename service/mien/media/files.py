"""The files in a folder, in the order that people expect."""

import re
from pathlib import Path


def natural_key(path: Path) -> list[int | str]:
    """Sorts frame2 before frame10."""
    return [
        int(part) if index % 2 else part
        for index, part in enumerate(re.split(r"(\d+)", str(path).casefold()))
    ]


def visible_children(folder: Path) -> list[Path]:
    """In natural order, without what operating systems and archivers leave behind."""
    litter = (".", "__MACOSX", "Thumbs.db", "desktop.ini")
    return sorted((path for path in folder.iterdir() if not path.name.startswith(litter)), key=natural_key)
