"""What a video file's outer structure says of its own extent.

FFmpeg plays as much of a cut file as there is, without a word, and a duration is too loose a guide: it may be
an estimate, or measure subtitles. But most containers state their size in bytes.
"""

import itertools
import re
import struct
from collections.abc import Iterator
from typing import BinaryIO

from mien.media.containers import Part
from mien.media.signatures import PREFIX_BYTES, container_format, picture_format

_MATROSKA_SEGMENT = b"\x18\x53\x80\x67"
_ASF_FILE_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")
_ASF_IS_BROADCAST, _OGG_IS_LAST_PAGE = 1, 4
_LARGEST_OGG_PAGE = 65_307
_FLV_HEADER, _OGG_FIRST_PAGE = re.compile(rb"FLV\x01.\0\0\0\x09"), re.compile(rb"OggS\0\x02\0{8}")
_TS_SYNC, _TS_PACKET_BYTES = 0x47, (188, 204)
_SEARCH_BYTES = 2**20
_MOST_BOXES = 500_000
"""Two for each frame of an hour at 60 fps, if every frame is a fragment."""


def recordings_in(file: BinaryIO) -> list[Part]:
    """One, unless files were joined end to end. Of those, FFmpeg would often read only the first."""
    whole = Part(file)
    match container_format(whole.read_at(0, PREFIX_BYTES)):
        case "MP4":
            starts = _mp4_starts(whole)
        case "Matroska" | "WMV":
            starts = _starts_by_size(file)
        case "FLV":
            starts = _starts_by_search(whole, _FLV_HEADER)
        case "Ogg":
            starts = _starts_by_search(whole, _OGG_FIRST_PAGE)
        case _:
            starts = []
    return [Part(file, start, end) for start, end in itertools.pairwise([0, *starts, whole.size])]


def is_whole(part: Part) -> bool | None:
    """None if the file does not say, as when it was written to a pipe."""
    prefix = part.read_at(0, PREFIX_BYTES)
    match container_format(prefix) or picture_format(prefix):
        case "MP4":
            return all(
                end <= part.size for kind, _, end in _boxes(part) if kind in (b"moov", b"moof", b"mdat")
            )
        case "MPEG-TS":
            # It may end after any packet, but not within one. Some recorders pad their files with zeros.
            tail = _tail(part, max(_TS_PACKET_BYTES))
            return (
                None if any(tail[-size] == _TS_SYNC for size in _TS_PACKET_BYTES) or not any(tail) else False
            )
        case "Ogg":
            return _ends_with_last_ogg_page(part)
        case "GIF":
            return _tail(part, 64).rstrip(b"\0\r\n").endswith(b"\0;")
        case "PNG":
            return b"IEND" in _tail(part, 4096)
    size = _stated_size(part)
    return None if size is None else size <= part.size


def _mp4_starts(whole: Part) -> list[int]:
    # A phone may append a still, which has the first of these boxes without the second.
    pairs = itertools.pairwise((kind, at) for kind, at, _ in _boxes(whole) if kind in (b"ftyp", b"moov"))
    return [at for (kind, at), (then, _) in pairs if at and (kind, then) == (b"ftyp", b"moov")]


def _starts_by_size(file: BinaryIO) -> list[int]:
    starts, rest = [0], Part(file)
    while (size := _stated_size(rest)) and rest.read_at(size, 4) == rest.read_at(0, 4):
        starts.append(starts[-1] + size)
        rest = Part(file, starts[-1])
    return starts[1:]


def _starts_by_search(whole: Part, header: re.Pattern[bytes]) -> list[int]:
    found = [
        offset + match.start()
        for offset in range(0, whole.size, _SEARCH_BYTES)
        for match in header.finditer(whole.read_at(offset, _SEARCH_BYTES + PREFIX_BYTES))
    ]
    # Each track of one Ogg recording has a first page, and those stand together.
    return [at for before, at in itertools.pairwise(found) if at - before > PREFIX_BYTES]


def _stated_size(part: Part) -> int | None:
    prefix = part.read_at(0, PREFIX_BYTES)
    match container_format(prefix):
        case "Matroska":
            return _matroska_end(prefix)
        case "AVI":
            return _avi_end(part)
        case "WMV":
            return _asf_end(part)
    return None


def _boxes(part: Part) -> Iterator[tuple[bytes, int, int]]:
    """The type, start and end of each of an MP4's outermost boxes."""
    start = 0
    for _ in range(_MOST_BOXES):
        size, kind, long_size = struct.unpack(">I4sQ", part.read_at(start, 16).ljust(16, b"\0"))
        size = long_size if size == 1 else size
        # A size of 0 stands for the rest of the file.
        if size < 8:
            return
        yield kind, start, start + size
        start += size


def _matroska_end(prefix: bytes) -> int | None:
    before, _, rest = prefix.partition(_MATROSKA_SEGMENT)
    if not rest:
        return None
    # The place of the first set bit gives the number's length, and all ones after it mean "unknown".
    length = 9 - rest[0].bit_length()
    unknown = (1 << 7 * length) - 1
    size = int.from_bytes(rest[:length]) & unknown
    return None if size in (0, unknown) else len(before) + len(_MATROSKA_SEGMENT) + length + size


def _avi_end(part: Part) -> int | None:
    """A long AVI is a chain of RIFF chunks."""
    end = 0
    while (header := part.read_at(end + end % 2, 8)).startswith(b"RIFF"):
        size = int.from_bytes(header[4:], "little")
        if size < PREFIX_BYTES or size == 0xFFFF_FFFF:
            return None
        end += end % 2 + 8 + size
    # Some writers count the chunk's own header in its size.
    return end - 8


def _asf_end(part: Part) -> int | None:
    properties = part.read_at(0, 2**16).partition(_ASF_FILE_PROPERTIES)[2]
    size, flags = struct.unpack_from("<24xQ40xI", properties.ljust(76, b"\0"))
    return None if flags & _ASF_IS_BROADCAST or not size else int(size)


def _ends_with_last_ogg_page(part: Part) -> bool:
    page = _tail(part, _LARGEST_OGG_PAGE).rpartition(b"OggS\0")[2]
    flags, segments = struct.unpack_from("B20xB", page.ljust(22, b"\0"))
    return bool(flags & _OGG_IS_LAST_PAGE) and len(page) >= 22 + segments + sum(page[22 : 22 + segments])


def _tail(part: Part, size: int) -> bytes:
    return part.read_at(max(part.size - size, 0), size)
