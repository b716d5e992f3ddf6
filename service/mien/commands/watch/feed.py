"""One connection to a source. A thread takes its packets as they come, so that none grow old on the way."""

import threading
import time
from collections.abc import Callable
from contextlib import closing

from mien.commands.watch.packets import NextAttempt, Packet, Packets, SourceError
from mien.core.pipeline.clock import Sampler

Reader = Callable[[threading.Event], Packets]
"""Connects and reads. The event is set once its packets are no longer wanted."""

CONNECTING_S = 5
"""Allowed for the first packet, on top of the timeout: a recorder may have to wake its camera."""
_WORTH_SKIPPING_MS = 500
"""A shorter backlog is decoded, because some encoders refer to frames before a key frame."""
_BACKLOG_BYTES = 32 * 2**20
"""The most that is kept of a stream that sends no key frames."""


class Feed:
    def __init__(self, reader: Reader, *, timeout_s: float | None, sample_fps: float | None) -> None:
        self._timeout_s, self._sample_fps, self._sampler = timeout_s, sample_fps, Sampler(sample_fps)
        self._changed, self._closed = threading.Condition(), threading.Event()
        self._backlog: list[Packet] = []
        self._backlog_bytes, self._is_due, self._is_first = 0, False, True
        self._heard_s = time.monotonic() + CONNECTING_S
        self._attempt = NextAttempt("the camera does not answer")
        self._fault: SourceError | None = None
        self._thread = threading.Thread(target=self._read, args=[reader], name="mien-feed", daemon=True)
        self._thread.start()

    def take(self) -> list[Packet]:
        """Waits for the newest frame, and returns it after the packets that it needs. Empty at the end."""
        with self._changed:
            while not self._is_due:
                if self._fault:
                    raise self._fault
                if self._closed.is_set():
                    return []
                self._changed.wait(self._patience_s())
            packets, self._is_due = self._backlog, False
            self._forget_backlog()
            return packets

    def close(self) -> None:
        with self._changed:
            self._closed.set()
            self._changed.notify()

    def wait_closed(self, seconds: float) -> None:
        self._thread.join(seconds)

    def _patience_s(self) -> float | None:
        if self._timeout_s is None:
            return None
        if (left_s := self._heard_s + self._timeout_s - time.monotonic()) <= 0:
            raise SourceError(
                self._attempt.fault if self._is_first else f"no frame came for {self._timeout_s:g} s"
            )
        return left_s

    def _read(self, reader: Reader) -> None:
        try:
            with closing(reader(self._closed)) as packets:
                for packet in packets:
                    if self._closed.is_set():
                        return
                    if isinstance(packet, NextAttempt):
                        self._attempt, self._heard_s = packet, time.monotonic() + CONNECTING_S
                    elif packet:
                        self._add(packet)
        except SourceError as error:
            self._fault = error
        # A traceback could show the URL, and one odd stream must not stop the others.
        except Exception as error:
            self._fault = SourceError(f"reading failed with {type(error).__name__}")
        finally:
            self.close()

    def _add(self, packet: Packet) -> None:
        with self._changed:
            if self._is_first and self._sample_fps:
                # Half a turn early, so that a camera of just this rate is not sampled at the turns' edges.
                self._sampler.takes(packet.timestamp_ms - 500 / self._sample_fps)
            is_due = self._sampler.takes(packet.timestamp_ms) or self._is_first
            self._heard_s, self._is_first = time.monotonic(), False
            if packet.is_recorded:
                self._timeout_s = None
            if self._replaces_backlog(packet):
                self._forget_backlog()
            self._backlog.append(packet)
            self._backlog_bytes += packet.size
            if is_due:
                self._is_due = True
                self._changed.notify()

    def _replaces_backlog(self, packet: Packet) -> bool:
        backlog = self._backlog
        if packet.is_key and backlog:
            return backlog[-1].is_key or packet.timestamp_ms - backlog[0].timestamp_ms > _WORTH_SKIPPING_MS
        return self._backlog_bytes > _BACKLOG_BYTES

    def _forget_backlog(self) -> None:
        self._backlog, self._backlog_bytes = [], 0
