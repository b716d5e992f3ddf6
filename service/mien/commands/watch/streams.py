"""RTSP and HTTP streams, read with FFmpeg."""

import errno
import itertools
import tempfile
import time
import warnings
from collections.abc import Iterator
from functools import partial
from threading import Event
from typing import IO, Any

import av
import av.logging
from av.container import InputContainer
from av.format import Flags

from mien.commands.watch.certificates import trusted_file, why_tls_fails
from mien.commands.watch.clocks import CaptureClock, SourceClock
from mien.commands.watch.packets import NextAttempt, Packet, Packets, Picture, SourceError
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
_HTTP_AS_BYTES = _HTTP | {"format_whitelist": "data"}
_DOWNLOADED = {"protocol_whitelist": "none", "format_whitelist": "mov"}
# A camera may refuse its sound or its metadata, or have no room for another listener.
_RTSP = {"format_whitelist": "rtsp,mpegts", "allowed_media_types": "video"}
_RTSP_OVER_TCP = _RTSP | {"protocol_whitelist": "tcp,tls", "rtsp_transport": "tcp"}
_RTSP_OVER_UDP = _RTSP | {"protocol_whitelist": "tcp,rtp,udp", "rtsp_transport": "udp"}
# By default FFmpeg studies a stream for five seconds before it gives the first frame.
_QUICK_START = {"analyzeduration": "100000", "fpsprobesize": "0"}
_DECODER = {"max_pixels": str(MAX_PIXELS)}
_ENDLESS_BYTES = 500_000_000
"""Some cameras announce a live stream as a file of a gigabyte or two."""
_READ_AHEAD_S, _READ_AHEAD_BYTES, _LONGEST_BURST_MS = 1.0, 32 * 2**20, 15_000
"""A live stream may open with a burst, from its last key frame. Only a recording sends more in a second."""
_SLACK, _SLACK_S = 0.1, 0.1
"""By what share, and how much more, a whole recording may fall short of its stated length."""
_DAMAGE = (av.InvalidDataError, av.ArgumentError, av.EOFError)
_REFUSALS = (av.HTTPBadRequestError, av.HTTPOtherClientError, av.HTTPServerError)


class _UnreadableError(SourceError):
    """The other end answers, but what it sends cannot be read in the way that was tried."""


class Stream:
    """One URL, over all of its connections."""

    def __init__(self, url: str, clock: SourceClock, timeout_s: float) -> None:
        self._url, self._clock, self._timeout_s = url, clock, timeout_s
        self._was_live, self._format, self._frames = False, "", 0

    def read(self, closed: Event) -> Packets:
        """Connects. It ends only for a recording: a live stream's end is a fault."""
        self._format, self._frames = "", 0
        return self._read_rtsp(closed) if self._url.startswith("rtsp") else self._read_http(closed)

    def _read_rtsp(self, closed: Event) -> Packets:
        """TCP first: over UDP a lost packet smears the picture, and firewalls let none through."""
        try:
            yield from self._read(self._url, _RTSP_OVER_TCP, closed)
        except _UnreadableError as refusal:
            # The pictures of rtsps would travel over UDP unencrypted.
            if self._format or self._url.startswith("rtsps"):
                raise
            try:
                yield NextAttempt("the camera offers only UDP, and no packet gets through")
                yield from self._read(self._url, _RTSP_OVER_UDP, closed)
            except _UnreadableError:
                if self._frames:
                    raise
                raise SourceError(
                    f"the camera sends no video over TCP or UDP: {refusal}", is_transient=refusal.is_transient
                ) from None

    def _read_http(self, closed: Event) -> Packets:
        try:
            yield from self._read(self._url, _HTTP, closed)
        except _UnreadableError as error:
            if self._format == "mov" and not self._frames:
                # Its index is at the end, and the server cannot go back to the frames.
                yield from self._download_and_read(closed)
            elif self._format == "mpjpeg" or not (self._frames or error.is_transient):
                # Cameras write the parts' headers wrongly, or add parts of text. This seeks JPEGs alone.
                yield from self._read(self._url, _HTTP, closed, demuxer="mjpeg")
            else:
                raise

    def _download_and_read(self, closed: Event) -> Packets:
        yield NextAttempt("the recording takes too long to download; raise --timeout-s")
        with tempfile.TemporaryFile() as file:
            try:
                with _open(self._url, _HTTP_AS_BYTES, "data", self._timeout_s) as download:
                    for chunk in download.demux():
                        file.write(bytes(chunk))
                        yield None
            except av.FFmpegError as error:
                raise self._explain(error) from None
            file.seek(0)
            yield from self._read(file, _DOWNLOADED, closed)

    def _read(
        self, source: str | IO[bytes], options: dict[str, str], closed: Event, demuxer: str | None = None
    ) -> Packets:
        try:
            with _open(source, options, demuxer, self._timeout_s) as container:
                self._format = container.format.name.partition(",")[0]
                packets, is_recording = self._demux(container)
                if is_recording:
                    packets = _to_stated_end(container, packets)
                for packet in self._timed(container, packets, closed if is_recording else None):
                    self._frames += bool(packet)
                    # One JPEG may be a snapshot.
                    yield None if demuxer and self._frames == 1 else packet
        except av.FFmpegError as error:
            raise self._explain(error) from None
        if not self._has_video:
            raise _no_stream()
        if not is_recording:
            raise SourceError("the stream ended")

    @property
    def _has_video(self) -> bool:
        return self._frames > (self._format in ("mjpeg", "mpjpeg"))

    def _demux(self, container: InputContainer) -> tuple[Iterator[av.Packet[Any]], bool]:
        """The packets, and whether they are a recording's."""
        packets, size = container.demux(), container.size or 0
        if self._was_live or self._format == "rtsp" or not _is_stamped(container):
            return packets, False
        if size > 0 and (container.duration or size < _ENDLESS_BYTES):
            return packets, True
        if self._format == "mov" and any(track.frames for track in container.streams.video):
            return packets, True
        if self._format in ("matroska", "flv") and container.duration_estimation_method == "stream":
            return packets, True
        first, is_recording = _read_ahead(packets)
        self._was_live = not is_recording
        return itertools.chain(first, packets), is_recording

    def _timed(
        self, container: InputContainer, packets: Iterator[av.Packet[Any]], pacing: Event | None
    ) -> Packets:
        """A camera sets its own pace. A recording is held back by waiting on `pacing`."""
        track = video_track(container)
        if track is None or track.codec_context is None:
            raise SourceError("the stream has no video that can be decoded", is_transient=False)
        decoder, capture, start_ms = _Decoder(track), CaptureClock(), None
        is_stamped, now_ms = _is_stamped(container), self._clock.now_ms
        for packet in packets:
            if packet.stream is not track or not packet.size or packet.is_corrupt:
                yield None
                continue
            stamp_ms = _stamp_ms(packet) if is_stamped else None
            if pacing and stamp_ms is not None:
                start_ms = now_ms() - stamp_ms if start_ms is None else start_ms
                pacing.wait((start_ms + stamp_ms - now_ms()) / 1000)
            yield Packet(
                timestamp_ms=capture.time_of(stamp_ms, arrived_ms=now_ms()),
                decode=partial(decoder.decode, packet),
                is_key=packet.is_keyframe,
                size=packet.size,
                is_recorded=pacing is not None,
            )

    def _explain(self, error: av.FFmpegError) -> SourceError:
        """From the error's kind alone: its text holds the URL."""
        if isinstance(error, av.HTTPUnauthorizedError | av.HTTPForbiddenError):
            return SourceError("the camera refused the user name or password", is_transient=False)
        if isinstance(error, av.ExitError):
            return SourceError("the camera does not answer")
        if isinstance(error, _DAMAGE):
            return _UnreadableError("the stream is damaged") if self._has_video else _no_stream()
        reason = error.strerror or type(error).__name__
        if error.errno == errno.EIO and not self._format:
            return SourceError(why_tls_fails(self._url, self._timeout_s) or reason)
        if isinstance(error, _REFUSALS) or error.errno == errno.EPROTONOSUPPORT:
            return _UnreadableError(reason)
        return SourceError(reason)


def _no_stream() -> SourceError:
    return _UnreadableError(
        "this is no video stream; pages, stills and playlists are not read", is_transient=False
    )


def _open(
    source: str | IO[bytes], options: dict[str, str], demuxer: str | None, timeout_s: float
) -> InputContainer:
    # FFmpeg's own messages quote the URL with its password.
    av.logging.set_level(None)
    # Whether the options for TLS are used depends on where the camera redirects to.
    warnings.filterwarnings("ignore", category=av.UnusedOptionWarning, module=__name__)
    options = options | _QUICK_START | {"tls_verify": "1"}
    if authorities := trusted_file():
        options["ca_file"] = authorities
    return av.open(
        source, "r", format=demuxer, options=_DECODER, container_options=options, timeout=timeout_s
    )


def _is_stamped(container: InputContainer) -> bool:
    """For Motion JPEG, FFmpeg makes stamps up at 25 frames a second."""
    return Flags.no_timestamps not in Flags(container.format.flags)


def _stamp_ms(packet: av.Packet[Any]) -> float | None:
    return (
        1000 * float(packet.dts * packet.time_base) if packet.dts is not None and packet.time_base else None
    )


def _to_stated_end(container: InputContainer, packets: Iterator[av.Packet[Any]]) -> Iterator[av.Packet[Any]]:
    """FFmpeg ends a download that breaks off as it ends a whole one."""
    stated_s, end_s = (container.duration or 0) / av.time_base, 0.0
    for packet in packets:
        end_s = max(end_s, float(((packet.pts or 0) + (packet.duration or 0)) * (packet.time_base or 0)))
        yield packet
    if container.duration_estimation_method == "stream" and 0 < end_s < (1 - _SLACK) * stated_s - _SLACK_S:
        raise SourceError("the recording is cut short")


def _read_ahead(packets: Iterator[av.Packet[Any]]) -> tuple[list[av.Packet[Any]], bool]:
    """The first packets of a stream that states no length, and whether they came as only a recording's do."""
    first, stamps, size = list[av.Packet[Any]](), list[float](), 0
    deadline_s = time.monotonic() + _READ_AHEAD_S
    for packet in packets:
        first.append(packet)
        size += packet.size
        if isinstance(packet.stream, av.VideoStream) and (stamp_ms := _stamp_ms(packet)) is not None:
            stamps.append(stamp_ms)
        if time.monotonic() > deadline_s:
            return first, False
        if size > _READ_AHEAD_BYTES or (stamps and stamps[-1] - stamps[0] > _LONGEST_BURST_MS):
            break
    return first, True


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
