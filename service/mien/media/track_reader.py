"""One container's video track, decoded to its end or to the first sign of damage."""

import itertools
import math
from collections import deque
from collections.abc import Generator, Iterator
from typing import Any

import av
from av.format import Flags

from mien.errors import InvalidVideoError
from mien.media.containers import READ_ERRORS, Part, open_container, video_track
from mien.media.layout import is_whole
from mien.media.memory import check_memory
from mien.media.signatures import PREFIX_BYTES, container_format

_STATE_A_DURATION = ("avi", "asf", "flv", "ivf", "matroska", "mov", "mxf", "rm")
"""For other formats FFmpeg estimates it, from the bit rate or from the last timestamp that it can find."""
_INDEX_BYTES_A_FRAME, _TRAILER_BYTES = 64, 2048
"""What may follow the last packet of a whole file: an index, and tags."""
_MOST_KEPT_BYTES = 2**25
"""Of the packets since a key frame: ten seconds of 4K from a phone."""


class DamageError(Exception):
    """Raised where frames are missing or spoilt. The caller knows what time it is."""


class TrackReader:
    def __init__(self, part: Part, demuxer: str | None, max_pixels: int) -> None:
        self._part, self._is_whole = part, is_whole(part)
        if self._is_whole is False:
            raise _cut_short()
        try:
            self._container = open_container(part, demuxer)
        except READ_ERRORS as error:
            check_memory()
            raise _unreadable(part) from error
        self._packets = self._demux()
        try:
            self._format = self._container.format.name.partition(",")[0]
            self.has_arbitrary_clock = Flags.ts_discont in Flags(self._container.format.flags)
            self.track = self._prepare_track(max_pixels)
            self._end_s = self._longest_frame_s = 0.0
            self._read_bytes = self._packet_count = 0
            self._read_ahead, self._skipped_to = [next(self._packets)], -math.inf
            self.start_s = max(_start_s(self._read_ahead[0]) or 0, 0)
            self._stated_end_s = self._find_stated_end()
        except DamageError as error:
            self.close()
            raise _cut_short() from error
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        # The generator refers back to this object, and would keep the decoder's frames until a collection.
        self._packets.close()
        self._container.close()

    @property
    def stated_length_s(self) -> float | None:
        return max(self._stated_end_s - self.start_s, 0) if self._stated_end_s else None

    @property
    def likely_length_s(self) -> float | None:
        estimate = self._container.duration if self._format not in _STATE_A_DURATION else None
        return self.stated_length_s or (estimate and estimate / av.time_base) or None

    def skip_to(self, stamp_ms: float) -> bool:
        """Has `frames` begin at the last key frame before this time. If False, the reader is spent."""
        if self._format not in ("mov", "matroska"):
            return False
        last_tick, size = stamp_ms / 1000 / float(self.track.time_base or 1) + 0.5, 0
        since_key: list[av.Packet[av.VideoStream]] = []
        for packet in itertools.chain(self._read_ahead, self._packets):
            is_past = packet.pts is None or packet.pts > last_tick
            if packet.is_keyframe and not is_past:
                since_key, size = [], 0
            since_key.append(packet)
            if is_past or (size := size + packet.size) > _MOST_KEPT_BYTES:
                break
        self._read_ahead, self._skipped_to = since_key, last_tick
        return size <= _MOST_KEPT_BYTES

    def frames(self) -> Iterator[tuple[float | None, float, av.VideoFrame]]:
        """Each frame after its timestamp, if it has one, and its length or 0; both in milliseconds."""
        tick_ms = float(self.track.time_base or 0) * 1000
        # AVI and WMV store only the order of decoding, so their frames are timed by that.
        decoding_times: deque[int] = deque()
        has_begun, last = False, None
        for packet in itertools.chain(self._read_ahead, self._packets):
            if packet.size == 0 and packet.pts is not None:
                # Theora's way to show the same picture again. To a decoder it would mean the end.
                yield from [(packet.pts * tick_ms, 0, last)] if last else []
                continue
            has_begun = has_begun or packet.is_keyframe
            # After a skip, frames that are shown before the key frame lack those that they refer to.
            is_strict = has_begun and (packet.pts is None or packet.pts > self._skipped_to)
            if self._format in ("avi", "asf") and packet.dts is not None:
                decoding_times.append(packet.dts)
            for last in self._decode(packet, strictly=is_strict):
                ticks = decoding_times.popleft() if decoding_times else last.pts
                yield None if ticks is None else ticks * tick_ms, (last.duration or 0) * tick_ms, last
        if self._ends_early():
            raise DamageError

    def _prepare_track(self, max_pixels: int) -> av.VideoStream:
        track = video_track(self._container)
        if track is None:
            raise InvalidVideoError(
                "The file has no video track: it holds only sound, a cover or other data."
            )
        if track.codec_context is None:
            raise InvalidVideoError("The video's codec is not one that FFmpeg decodes. Export it as H.264.")
        # Twice the limit allows for padding. Unless strict, H.264 learns its frame order by dropping one.
        strictness = {"strict": "strict"} if track.codec_context.name == "h264" else {}
        track.codec_context.options = {"max_pixels": str(2 * max_pixels), **strictness}
        track.codec_context.thread_count = 1
        return track

    def _demux(self) -> Generator[av.Packet[av.VideoStream]]:
        """The video's packets. The others are read too, undecoded: they may be what the duration measures."""
        try:
            for packet in self._container.demux():
                length_s = float((packet.duration or 0) * (packet.time_base or 0))
                self._end_s = max(self._end_s, (_start_s(packet) or 0) + length_s)
                self._read_bytes = max(self._read_bytes, (packet.pos or 0) + packet.size)
                self._packet_count += 1
                if packet.stream is self.track:
                    self._longest_frame_s = max(self._longest_frame_s, length_s)
                    yield packet  # type: ignore[misc]
        except IndexError:
            # PyAV trips over tracks that appeared after the header, once it has given every packet.
            return
        except READ_ERRORS as error:
            raise DamageError from error

    def _decode(self, packet: av.Packet[av.VideoStream], *, strictly: bool) -> list[av.VideoFrame]:
        """A capture may begin between key frames, so until the first one nothing counts as damage."""
        try:
            frames = self.track.decode(packet)
        except av.FFmpegError as error:
            if strictly:
                raise DamageError from error
            return []
        # A transport stream's packets are numbered, and the numbers break wherever two were joined.
        is_torn = packet.is_corrupt and self._format != "mpegts"
        if strictly and (is_torn or any(frame.is_corrupt for frame in frames)):
            raise DamageError
        return [frame for frame in frames if not frame.is_corrupt]

    def _find_stated_end(self) -> float | None:
        duration_s = (self._container.duration or 0) / av.time_base
        is_piped = self._is_whole is None and self._format in ("avi", "asf")
        # Matroska states a duration only for the whole. One on its track is FFmpeg's estimate.
        is_estimate = self._is_whole is None and self._format == "matroska" and self.track.duration
        if self._format not in _STATE_A_DURATION or is_piped or is_estimate or not duration_s:
            return None
        # MP4 states a length. Others are written both ways, and an end refuses less.
        is_length = self._format == "mov" or duration_s < self.start_s
        return duration_s + ((self._container.start_time or 0) / av.time_base if is_length else 0)

    def _ends_early(self) -> bool:
        index = self.track.index_entries
        if self._format == "mov" and len(index) and index[-1].pos + index[-1].size > self._part.size:
            return True
        unread_s = (self._stated_end_s or 0) - self._end_s
        if self._format == "mxf":
            # It states its length in frames, and pads them, so that a cut between two tears neither.
            return unread_s > 1.5 * self._longest_frame_s
        missing_s = unread_s - max(self._longest_frame_s, 0.1)
        if not self._is_whole:
            # Recorders that add a duration afterwards go by their own clock, which runs a little longer.
            return missing_s > 0.1 * (self.stated_length_s or 0)
        # Every byte is there, so either the last picture is held or FFmpeg could make nothing of the rest.
        trailer = _TRAILER_BYTES + _INDEX_BYTES_A_FRAME * max(self._packet_count, self.track.frames)
        return missing_s > 0 and self._format != "mov" and self._part.size - self._read_bytes > trailer


def _start_s(packet: av.Packet[Any]) -> float | None:
    ticks = packet.dts if packet.pts is None else packet.pts
    return float(ticks * packet.time_base) if ticks is not None and packet.time_base else None


def _cut_short() -> InvalidVideoError:
    return InvalidVideoError("The video is cut short. Send the whole file, or export it again.")


def _unreadable(part: Part) -> InvalidVideoError:
    if name := container_format(part.read_at(0, PREFIX_BYTES)):
        return InvalidVideoError(
            f"The {name} file's header or index is missing: it may be cut short, or never have been finished."
        )
    return InvalidVideoError(
        "This is not a video, or its beginning is missing. Send one recording, such as MP4, WebM or MPEG; "
        "playlists are not read."
    )
