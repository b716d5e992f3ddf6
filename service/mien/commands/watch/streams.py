"""RTSP and HTTP streams, read with FFmpeg."""

import errno
import ssl
import warnings
from collections.abc import Generator
from functools import partial
from threading import Event
from typing import Any

import av
import av.logging
from av.container import InputContainer
from av.format import Flags

from mien.commands.watch.packets import Packet, Picture, SourceError
from mien.commands.watch.timeline import CaptureClock, Timeline
from mien.errors import MienError
from mien.media.containers import video_track
from mien.media.frames import FrameConverter
from mien.media.images import decode_image
from mien.media.video import MAX_PIXELS

# No playlists and no `file`: whatever a stream names, FFmpeg has no way to open it.
_HTTP = {
    "protocol_whitelist": "http,https,httpproxy,tcp,tls",
    "format_whitelist": "mpjpeg,mjpeg,mpegts,flv,live_flv,mov,matroska,ogg,asf,avi,h264,hevc",
}
_RTSP = {
    "protocol_whitelist": "tcp,tls",
    "format_whitelist": "rtsp,mpegts",
    # Over UDP a lost packet smears the picture, and firewalls and containers let none through.
    "rtsp_transport": "tcp",
}
# By default FFmpeg studies a stream for five seconds before it gives the first frame.
_QUICK_START = {"analyzeduration": "100000", "fpsprobesize": "0"}
_DECODER = {"max_pixels": str(MAX_PIXELS)}
_ENDLESS_BYTES = 500_000_000
"""Some cameras announce a live stream as a file of a gigabyte or two."""

Stream = Generator[Packet | None]
"""None stands for data that is no frame, such as sound."""


class _NoStreamError(SourceError):
    def __init__(self) -> None:
        super().__init__("this is no video stream; pages, stills and playlists are not read", may_pass=False)


def read_stream(url: str, timeline: Timeline, closed: Event, timeout_s: float) -> Stream:
    """Ends only for a recording. A live stream's end is a fault."""
    try:
        yield from _read(url, None, timeline, closed, timeout_s)
    except _NoStreamError:
        if url.startswith("rtsp"):
            raise
        # Many cameras write the parts' headers wrongly. This demuxer looks for the JPEGs alone.
        yield from _read(url, "mjpeg", timeline, closed, timeout_s)


def _read(url: str, demuxer: str | None, timeline: Timeline, closed: Event, timeout_s: float) -> Stream:
    count = 0
    try:
        with _open(url, demuxer, timeout_s) as container:
            is_recording = _is_recording(container)
            for packet in _packets(container, timeline, closed if is_recording else None):
                count += bool(packet)
                # One JPEG may be a snapshot.
                yield None if demuxer and count == 1 else packet
    except av.InvalidDataError, av.ArgumentError, av.EOFError:
        raise (SourceError("the stream is damaged") if count > 1 else _NoStreamError()) from None
    except av.FFmpegError as error:
        raise _explain(error, has_tls=count == 0 and url.startswith(("https", "rtsps"))) from None
    if not is_recording:
        raise SourceError("the stream ended") if count > 1 else _NoStreamError()


def _open(url: str, demuxer: str | None, timeout_s: float) -> InputContainer:
    # FFmpeg's own messages quote the URL with its password.
    av.logging.set_level(None)
    # Whether the options for TLS are used depends on where the camera redirects to.
    warnings.filterwarnings("ignore", category=av.UnusedOptionWarning, module=__name__)
    options = (_RTSP if url.startswith("rtsp") else _HTTP) | _QUICK_START | {"tls_verify": "1"}
    if authorities := ssl.get_default_verify_paths().cafile:
        options["ca_file"] = authorities
    container = av.open(
        url,
        "r",
        format=demuxer,
        options=_DECODER,
        container_options=options,
        timeout=timeout_s,
    )
    assert isinstance(container, InputContainer)
    return container


def _is_stamped(container: InputContainer) -> bool:
    """For Motion JPEG, FFmpeg makes stamps up at 25 frames a second."""
    return Flags.no_timestamps not in Flags(container.format.flags)


def _is_recording(container: InputContainer) -> bool:
    size = container.size or 0
    return _is_stamped(container) and size > 0 and (bool(container.duration) or size < _ENDLESS_BYTES)


def _packets(container: InputContainer, timeline: Timeline, pacing: Event | None) -> Stream:
    """A camera sets its own pace. A recording is held back by waiting on `pacing`."""
    track = video_track(container)
    if track is None or track.codec_context is None:
        raise SourceError("the stream has no video that can be decoded", may_pass=False)
    decoder, clock, start_ms = _Decoder(track), CaptureClock(), None
    is_stamped = _is_stamped(container)
    for packet in container.demux():
        if packet.stream is not track or not packet.size or packet.is_corrupt:
            yield None
            continue
        has_stamp = is_stamped and packet.dts is not None and packet.time_base
        stamp_ms = 1000 * float((packet.dts or 0) * packet.time_base) if has_stamp else None
        if pacing and stamp_ms is not None:
            start_ms = timeline.now_ms() - stamp_ms if start_ms is None else start_ms
            pacing.wait((start_ms + stamp_ms - timeline.now_ms()) / 1000)
        yield Packet(
            timestamp_ms=clock.time_of(stamp_ms, arrived_ms=timeline.now_ms()),
            decode=partial(decoder.decode, packet),
            is_key=packet.is_keyframe,
            size=packet.size,
        )


class _Decoder:
    """Keeps nothing of the container, so another thread may use it, even once that is closed."""

    def __init__(self, track: av.VideoStream) -> None:
        self._context, self._converter = track.codec_context, FrameConverter(track)
        self._context.options, self._context.thread_count = {**_DECODER}, 1
        self._is_jpeg = self._context.name == "mjpeg"

    def decode(self, packet: av.Packet[Any]) -> Picture | None:
        """None for a damaged frame, and for those before the first key frame."""
        try:
            if self._is_jpeg:
                # Unlike FFmpeg's decoder, this one passes over the colour.
                grey = decode_image(bytes(packet), MAX_PIXELS)
                return Picture(lambda: grey)
            frames = [frame for frame in self._context.decode(packet) if not frame.is_corrupt]
        except av.FFmpegError, MienError:
            return None
        return Picture(partial(self._converter.upright, frames[-1]), frames[-1].key_frame) if frames else None


def _explain(error: av.FFmpegError, *, has_tls: bool) -> SourceError:
    """From the error's kind alone: its text holds the URL."""
    if isinstance(error, av.HTTPUnauthorizedError | av.HTTPForbiddenError):
        return SourceError("the camera refused the user name or password", may_pass=False)
    if has_tls and error.errno == errno.EIO:
        return SourceError("TLS failed; if the camera signs its own certificate, name that in SSL_CERT_FILE")
    if isinstance(error, av.ExitError):
        return SourceError("the camera does not answer")
    return SourceError(error.strerror or type(error).__name__)
