"""Watches one source for as long as it takes: connects, analyses the newest frame, and begins again."""

import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from mien.client import RemoteSession
from mien.client.backoff import Backoff
from mien.client.sessions import IN_FLIGHT
from mien.commands.watch.clocks import SourceClock
from mien.commands.watch.engines import NewSession, discard
from mien.commands.watch.events import WatchEvent
from mien.commands.watch.feed import CONNECTING_S, Feed, Reader
from mien.commands.watch.local import play_file, read_webcam
from mien.commands.watch.lookout import Lookout
from mien.commands.watch.options import WatchChoices
from mien.commands.watch.packets import Packet, SourceError
from mien.commands.watch.reporter import Reporter
from mien.commands.watch.sources import Source
from mien.commands.watch.streams import Stream
from mien.commands.watch.stuck import StuckPicture
from mien.core.arrays import Grey
from mien.core.results import FrameResult
from mien.errors import MienError, ModelChangedError, SessionNotFoundError, UnreachableError

if TYPE_CHECKING:
    from mien.analyzer import Session

_STEADY_S = 10
"""A connection that has lasted this long is retried at once. One that keeps falling is retried ever later."""
_UNDECODABLE_MS = 30_000
"""Longer than cameras leave between key frames."""
_HANGING_UP_S = 0.5
"""Cameras serve few clients, so they are told when one leaves."""


class Watcher:
    def __init__(
        self,
        source: Source,
        options: WatchChoices,
        new_session: NewSession,
        emit: Callable[[WatchEvent], None],
    ) -> None:
        self.source, self._options, self._new_session = source, options, new_session
        self._clock, self._stopping = SourceClock(), threading.Event()
        self.is_recording = source.kind == "file"
        """A URL turns out to be one with its first packet."""
        self._reader = self._choose_reader()
        self.reporter = Reporter(source.name, self._clock, emit)
        self.fatal_fault: str | None = None
        """Why the source cannot be watched, if trying again is unlikely to help: a wrong password, say."""
        self._stuck = StuckPicture(options.stuck_after_s)
        self._lookout = Lookout(options.within)
        self._feed: Feed | None = None
        self._session: Session | RemoteSession | None = None
        self._in_flight, self._reporting = deque[Future[FrameResult]](), threading.Lock()
        self._server_backoff, self._has_worked = Backoff(), False

    def run(self) -> None:
        """Until `stop`, or the end of a recording."""
        backoff = Backoff()
        while not self._stopping.is_set():
            began_s = time.monotonic()
            try:
                self._watch_connection()
                return
            except SourceError as error:
                if self.is_recording or not (error.is_transient or self._has_worked):
                    self.fatal_fault = str(error)
                self._end_session(lost=str(error))
                self._stuck.interrupt()
            if self.is_recording:
                return
            if time.monotonic() - began_s > _STEADY_S:
                backoff.reset()
            self._stopping.wait(backoff.next_s())

    def stop(self) -> None:
        self._stopping.set()
        if self._feed:
            self._feed.close()

    def _watch_connection(self) -> None:
        timeout_s = None if self.is_recording else self._options.timeout_s
        feed = self._feed = Feed(self._reader, timeout_s=timeout_s, sample_fps=self._options.sample_fps)
        connected_ms = decoded_ms = self._clock.now_ms()
        try:
            while not self._stopping.is_set() and (packets := feed.take()):
                self.is_recording = packets[-1].is_recorded
                if newest := self._decode(packets):
                    grey, decoded_ms = newest
                    self._look_at(grey, decoded_ms, connected_ms)
                elif packets[-1].timestamp_ms - decoded_ms > _UNDECODABLE_MS:
                    raise SourceError("its frames cannot be decoded")
        finally:
            feed.close()
        self._end_session()
        feed.wait_closed(_HANGING_UP_S)

    def _choose_reader(self) -> Reader:
        address, clock = self.source.address, self._clock
        match self.source.kind:
            case "webcam":
                return lambda _: read_webcam(int(address), clock)
            case "file":
                return partial(play_file, address, clock)
            case "stream":
                return Stream(address, clock, self._options.timeout_s + CONNECTING_S).read

    def _decode(self, packets: list[Packet]) -> tuple[Grey, float] | None:
        """The newest picture and its time."""
        newest = None
        for packet in packets:
            if (picture := packet.decode()) and (picture.is_key or packet is packets[-1]):
                newest = picture.grey(), packet.timestamp_ms
                if not packet.is_recorded:
                    self._stuck.see(*newest, is_key=picture.is_key)
        return newest

    def _look_at(self, grey: Grey, timestamp_ms: float, connected_ms: float) -> None:
        self.fatal_fault, self._has_worked = None, True
        if self._stuck.is_stuck:
            # A new connection often cures it, and each gets as long to show a change as the first had.
            if timestamp_ms - connected_ms > 1000 * self._options.stuck_after_s:
                raise SourceError("the picture is stuck")
        elif not self.reporter.is_idle or self._lookout.sees_a_face(grey, timestamp_ms):
            self._analyse(grey, timestamp_ms)
        elif not self.reporter.has_met_a_face:
            # It has nobody to know again, and could take the gap before its next frame for the camera's pace.
            self._end_session()

    def _analyse(self, grey: Grey, timestamp_ms: float) -> None:
        try:
            session = self._session = self._session or self._new_session()
            if isinstance(session, RemoteSession):
                self._in_flight.append(answer := session.submit(grey, timestamp_ms=timestamp_ms))
                answer.add_done_callback(partial(self._report_answer, session))
                self._take_answers(leaving=IN_FLIGHT - 1)
            else:
                self._report(session.frame(grey, timestamp_ms=timestamp_ms))
            return
        except SessionNotFoundError, ModelChangedError:
            self._end_session(tell_server=False)
        except MienError as error:
            is_silent = isinstance(error, UnreachableError)
            reason = "the server does not answer" if is_silent else f"the frame was refused: {error}"
            self._end_session(lost=reason, tell_server=not is_silent)
            self.fatal_fault = reason if self.is_recording else None
        self._lookout.reset()
        self._stopping.wait(self._server_backoff.next_s())

    def _take_answers(self, leaving: int) -> None:
        """Waits until only so many frames are on their way. One that failed raises, and ends the rest."""
        in_flight = self._in_flight
        try:
            while len(in_flight) > leaving or (in_flight and in_flight[0].done()):
                in_flight.popleft().result()
        except MienError:
            while in_flight:
                in_flight.pop().cancel()
            raise

    def _report_answer(self, session: RemoteSession, answer: Future[FrameResult]) -> None:
        """On the client's thread, so that an event does not wait for the camera's next frame."""
        with self._reporting:
            if session is self._session and not answer.cancelled() and not answer.exception():
                self._report(answer.result())

    def _report(self, result: FrameResult) -> None:
        self._server_backoff.reset()
        if result.faces:
            self._lookout.reset()
        self.reporter.frame(result)

    def _end_session(self, *, lost: str | None = None, tell_server: bool = True) -> None:
        with suppress(MienError):
            self._take_answers(leaving=0)
        with self._reporting:
            session, self._session = self._session, None
        self.reporter.end_session(
            [] if not session or isinstance(session, RemoteSession) else session.finish()
        )
        if lost:
            self.reporter.lost(lost)
        if isinstance(session, RemoteSession):
            session.close()
            if tell_server:
                discard(session)
