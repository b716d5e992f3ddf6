"""Which files in a folder are pictures and videos, and the order that people expect them in."""

import re
from pathlib import Path

from mien.media.images import looks_like_image

IMAGE_SUFFIXES = frozenset(
    {
        ".jpg",
        ".jpeg",
        ".jfif",
        ".png",
        ".webp",
        ".bmp",
        ".tif",
        ".tiff",
        ".avif",
        ".heic",
        ".heif",
        ".pgm",
        ".ppm",
    }
)
VIDEO_SUFFIXES = frozenset({".mp4", ".m4v", ".mov", ".3gp", ".webm", ".mkv", ".avi", ".gif"})


def is_image(path: Path) -> bool:
    return path.suffix.lower() in IMAGE_SUFFIXES


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES


def is_picture(path: Path) -> bool:
    """A still, by its name or else by its header."""
    return not (path.is_dir() or is_video(path)) and (is_image(path) or looks_like_image(path))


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
