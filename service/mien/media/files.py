"""The files in a folder, in the order that people expect."""

import re
from pathlib import Path

from mien.media.kinds import kind_of


def is_image(path: Path) -> bool:
    return kind_of(path) == "still"


is_picture = is_image


def is_video(path: Path) -> bool:
    return kind_of(path) == "video"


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
