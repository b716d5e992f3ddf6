"""Takes frames into their sessions, each exactly once."""

import asyncio
import json
from collections.abc import Callable
from functools import partial
from time import monotonic

from mien.core.arrays import Grey
from mien.core.pipeline.observe import ObservedFrame, observe
from mien.core.pipeline.regions import observe_regions
from mien.core.results import Event
from mien.errors import MienError, TooLargeError
from mien.serving.admission.callers import Caller, Lane
from mien.serving.admission.limits import Backlog
from mien.serving.admission.observer import Observer
from mien.serving.admission.searches import SearchSpacing
from mien.serving.metrics import Metrics
from mien.serving.sessions.logs import UNANSWERED, decompressed
from mien.serving.sessions.recent import RecentSessions
from mien.serving.sessions.session import Frame, OpenSession
from mien.serving.sessions.versions import SessionVersions, admit
from mien.serving.settings import Settings
from mien.serving.usage import UsageMeter


class FrameIntake:
    def __init__(
        self,
        settings: Settings,
        versions: SessionVersions,
        observer: Observer,
        backlog: Backlog,
        usage: UsageMeter,
        metrics: Metrics,
    ) -> None:
        self._settings, self._versions, self._observer = settings, versions, observer
        self._backlog, self._usage, self._metrics = backlog, usage, metrics
        self._recent, self._searches = RecentSessions(), SearchSpacing()

    def lane_of(self, session_id: str, caller: Caller) -> Lane:
        tenant = caller.tenant or self._versions.known_owner(session_id)
        return Lane(tenant.name if tenant else "", session_id)

    async def submit_single(self, session_id: str, frame: Frame, caller: Caller) -> bytes:
        """The result of a frame that came by itself."""
        self._observer.keep_passes_short()
        (reply,), session = await self.submit(session_id, [frame], caller, self._recent.get(session_id))
        self._recent.note(session)
        return reply

    async def submit(
        self, session_id: str, frames: list[Frame], caller: Caller, last: OpenSession | None
    ) -> tuple[list[bytes], OpenSession]:
        """Applies the first frame, or raises. As many of the others as go smoothly share its write.

        Returns their results, and the session. Given back as `last`, that saves the next call a read.
        """
        self._backlog.enter(lane := self.lane_of(session_id, caller))
        try:
            if last and not last.is_spent and last.takes(frames[0]):
                admit(caller, last.record, last.tenant, last.now_ms())
                await self._apply_in_turn(last, frames, lane)
                written, session = await self._versions.write(last, len(last.record.state.people.tracks))
                if written:
                    return self._counted(last), session
            else:
                session = await self._versions.open(session_id, caller)
            return await self._submit_to_stored(session, frames[0], lane, last)
        finally:
            self._backlog.leave(lane)

    async def _apply_in_turn(self, session: OpenSession, frames: list[Frame], lane: Lane) -> None:
        """On a copy that may be stale. Each frame is sought where the one before it left the faces."""
        session.is_spent = True
        try:
            for frame in frames:
                if not session.takes(frame):
                    return
                # Another tenant's flood makes each pass of the event loop long, so these frames share one.
                at_once = self._backlog.is_outnumbered(lane)
                observed = await self._observe(session, frame, lane, at_once=at_once)
                if self._backlog.count > 1 and not at_once:
                    # The other sessions' frames are observed first, and then all are applied in a row.
                    await asyncio.sleep(0)
                apply = partial(OpenSession.apply, observed=observed, frame=frame)
                await self._versions.change(session, apply, len(observed.faces))
        except MienError:
            # A later frame's refusal is left for the call in which that frame is the first.
            if not session.changes.replies:
                raise

    async def _submit_to_stored(
        self, session: OpenSession, frame: Frame, lane: Lane, last: OpenSession | None
    ) -> tuple[list[bytes], OpenSession]:
        """A writer that loses a race repeats only the cheap half, so none is starved by the others."""
        if reply := await self._earlier_reply(session, frame):
            return [reply], session
        session.check_follows(frame)
        lost_ends = self._ends_lost_since(last, session)
        observed = await self._observe(session, frame, lane)
        changed, session = await self._versions.commit(
            session,
            lambda latest: latest.apply(observed, frame, lost_ends),
            lambda latest: frame.stamp.seq is None or latest.lacks(frame.stamp.seq),
            len(observed.faces),
        )
        if changed is None:
            # Its first sending, on a connection that was taken for lost, has got in after all.
            return await self._submit_to_stored(session, frame, lane, None)
        if changed.changes.is_rolled_back:
            self._metrics.rollbacks.inc()
        return self._counted(changed), session

    async def _earlier_reply(self, session: OpenSession, frame: Frame) -> bytes | None:
        if session.has(frame):
            return session.reply
        if frame.stamp.seq is None or session.lacks(frame.stamp.seq):
            return None
        kept = map(decompressed, filter(None, await self._versions.records.fields(session.name, UNANSWERED)))
        return next((reply for reply in kept if json.loads(reply)["seq"] == frame.stamp.seq), None)

    def _ends_lost_since(self, last: OpenSession | None, stored: OpenSession) -> list[Event] | None:
        """If the store has fallen back behind a version that it gave this worker, what was under way then."""
        if last is None or last.stored_frames <= stored.stored_frames:
            return None
        return self._versions.load(last.id, last.stored).sequence.interrupt()

    def _counted(self, session: OpenSession) -> list[bytes]:
        self._usage.count_frames(session.tenant.name, "session", len(session.changes.replies))
        return session.changes.replies

    async def _observe(
        self, session: OpenSession, frame: Frame, lane: Lane, *, at_once: bool = False
    ) -> ObservedFrame:
        sequence, most = session.sequence, self._settings.max_recorded_frames
        if session.record.logs.frames >= most:
            raise TooLargeError(f"This session has recorded its {most:,} frames. Go on in a new one.")

        def begin() -> Callable[[Grey], ObservedFrame]:
            frame.is_final = True
            extractor, state, timing = sequence.model.extractor, sequence.state, session.timing(frame)
            since_last_s = (timing.arrived_ms - state.clock.arrived_ms) / 1000
            plan = self._searches.spaced(sequence.plan(timing), state.frame_count, since_last_s, monotonic())
            if regions := frame.stamp.regions:
                return partial(observe_regions, extractor, regions=regions, plan=plan)
            return partial(observe, extractor, plan=plan)

        self._searches.note_waiting(self._backlog.count, monotonic())
        return await self._observer.look_at_frame(
            lane,
            frame,
            begin,
            max_faces=sequence.options.max_faces,
            followed=len(sequence.state.people.tracks),
            at_once=at_once,
        )
