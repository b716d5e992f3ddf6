"""Opens a recording with FFmpeg, which may read that one file and nothing else."""

import functools
import io
from types import SimpleNamespace
from typing import Any, BinaryIO

import av
from av.container import InputContainer
from av.stream import Disposition

# Playlists name other files, text art would make a video of any text, and stills are read elsewhere.
# Motion JPEG is opened only by name, because FFmpeg finds it in any document or archive that holds photos.
_NOT_RECORDINGS = {
    *("concat", "dash", "hls", "imf", "sdp", "vobsub", "webm_dash_manifest"),
    *("adf", "bin", "idf", "tty", "xbin"),
    *("alias_pix", "brender_pix", "fits", "ico", "iff", "image2pipe", "mjpeg"),
}
READ_ERRORS = (av.FFmpegError, OSError, ValueError, OverflowError)
"""A damaged file can also make FFmpeg seek to a place that Python's files refuse."""


class Part:
    """A stretch of a file as a file of its own."""

    def __init__(self, file: BinaryIO, start: int = 0, end: int | None = None) -> None:
        self._file, self._start, self._at = file, start, 0
        self.size = (file.seek(0, io.SEEK_END) if end is None else end) - start

    def for_ffmpeg(self) -> Any:
        """A file object for `av.open`. It has no name, so FFmpeg goes by the content alone."""
        if self._file.seek(0, io.SEEK_END) != self.size:
            return self
        # Where the file's own methods will do, no Python runs inside FFmpeg, which would swallow a Ctrl-C.
        self._file.seek(0)
        return SimpleNamespace(read=self._file.read, seek=self._file.seek, tell=self._file.tell)

    def read(self, size: int) -> bytes:
        data = self.read_at(self._at, size)
        self._at += len(data)
        return data

    def read_at(self, offset: int, size: int) -> bytes:
        if not 0 <= offset < self.size:
            return b""
        self._file.seek(self._start + offset)
        return self._file.read(min(size, self.size - offset))

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._at = offset + (0, self._at, self.size)[whence]
        return self._at

    def tell(self) -> int:
        return self._at


def open_container(part: Part, demuxer: str | None = None) -> InputContainer:
    """Reads headers without decoding, so a huge frame costs no memory until it has been admitted."""
    options = {
        "format_whitelist": demuxer or _recording_formats(),
        "protocol_whitelist": "none",
        # Without this one's word on its delay, FFmpeg mistimes the frames. They are never large.
        "codec_whitelist": "mpeg1video",
    }
    container: InputContainer = av.open(part.for_ffmpeg(), "r", format=demuxer, container_options=options)
    return container


def video_track(container: InputContainer) -> av.VideoStream | None:
    """The main video track. A song's cover is stored as a track too, but is no video."""
    tracks = [container.streams.best("video"), *container.streams.video]
    moving = (track for track in tracks if track and not track.disposition & Disposition.attached_pic)
    return next((track for track in moving if isinstance(track, av.VideoStream)), None)


def holds_video(file: BinaryIO) -> bool:
    try:
        with open_container(Part(file)) as container:
            return video_track(container) is not None
    except READ_ERRORS:
        return False
    finally:
        file.seek(0)


@functools.cache
def _recording_formats() -> str:
    names = {name for name in av.formats_available - _NOT_RECORDINGS if not name.endswith("_pipe")}
    formats = (av.ContainerFormat(name) for name in sorted(names))
    return ",".join(each.name for each in formats if each.is_input and not each.no_file)
