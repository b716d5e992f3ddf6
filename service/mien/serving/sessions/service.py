"""Loads a session's sequence, steps it, and stores it again if nobody else has."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from time import monotonic, perf_counter

from mien.core.arrays import Grey
from mien.core.catalog import SHIPPED_NAMES, Catalog
from mien.core.options import SessionInfo, SessionOptions
from mien.core.pipeline.clock import Timing
from mien.core.pipeline.observe import ObservedFrame, observe
from mien.core.pipeline.regions import observe_regions, regions_after
from mien.core.pipeline.sequence import Sequence
from mien.core.pipeline.still import observe_resting_face
from mien.core.results import BaselineResult, SessionSummary
from mien.core.text import rfc_3339
from mien.errors import ModelChangedError, ModelNotFoundError
from mien.serving.admission.crowd import Crowd
from mien.serving.admission.observer import Observer
from mien.serving.metrics import Metrics
from mien.serving.sessions.frame import Frame
from mien.serving.sessions.record import FORMAT_VERSION, Record
from mien.serving.sessions.regulars import Regulars
from mien.serving.sessions.turns import Turns
from mien.serving.stores.store import Store, Stored

_FACES_ON_THE_LOOP = 12
"""Each takes about half a millisecond to apply, during which no other stream would be served."""


@dataclass(slots=True)
class OpenSession:
    """One version of a session, as this worker last saw it."""

    id: str
    stored: Stored
    sequence: Sequence
    seen_s: float
    replaced_id: bytes = b""
    """If this worker wrote it, the write id of the version before."""

    def timing(self, frame: Frame) -> Timing:
        # Arrivals are told on the store's clock, the one clock that all workers share.
        arrived_ms = self.stored.now_ms + (frame.arrived_s - self.seen_s) * 1000
        return Timing(frame.stamp.seq, frame.stamp.timestamp_ms, arrived_ms, frame.dropped)

    def has(self, frame: Frame) -> bool:
        return self.sequence.state.clock.is_repeat(frame.stamp.seq)


class Sessions:
    def __init__(
        self, store: Store, catalog: Catalog, observer: Observer, crowd: Crowd, metrics: Metrics
    ) -> None:
        self._store, self._catalog, self._observer, self._metrics = store, catalog, observer, metrics
        self._crowd = crowd
        self._turns = Turns()
        self._regulars = Regulars[OpenSession]()

    async def submit_single(self, session_id: str, frame: Frame) -> bytes:
        """The result of a frame that came by itself, with no stream to remember its session."""
        session = await self.submit(session_id, frame, self._regulars.take(session_id))
        self._regulars.note(
            session_id, session, write_id=session.stored.write_id, replaced_id=session.replaced_id
        )
        return session.stored.reply

    async def submit(
        self, session_id: str, frame: Frame, remembered: OpenSession | None = None
    ) -> OpenSession:
        """Apply a frame exactly once. Its result is the `stored.reply` of the session that is returned.

        A stream passes the session from its last frame, which saves a read. That one is spent either way.
        """
        self._crowd.enter(session_id)
        try:
            session = (
                remembered if remembered and _is_next(remembered, frame) else await self.open(session_id)
            )
            if session.has(frame):
                return session
            observed = await self._observe(session, frame)
            if session is remembered:
                written, session = await self._write(
                    session, partial(_apply, observed, frame), len(observed.faces)
                )
                if written or session.has(frame):
                    return session
                # The faces were sought where an old version expected them.
                observed = await self._observe(session, frame)
            return await self._commit(session, partial(_apply, observed, frame), frame, len(observed.faces))
        finally:
            self._crowd.leave(session_id)

    async def create(self, session_id: str, options: SessionOptions) -> SessionInfo:
        model = self._catalog.get(options.model)
        stored = await self._store.create(session_id, _record(Sequence(model, options)), _ttl_ms(options))
        return SessionInfo(
            id=session_id, expires_at=_expiry(stored), model_version=model.version, **dict(options)
        )

    async def open(self, session_id: str) -> OpenSession:
        return self._load(session_id, await self._store.read(session_id))

    async def set_baseline(self, session_id: str, image: bytes) -> BaselineResult:
        session = await self.open(session_id)
        look = partial(observe_resting_face, session.sequence.model)
        rest = await self._observer.look_at_upload(session_id, image, look)
        results: list[BaselineResult] = []
        await self._commit(session, lambda latest: results.append(latest.sequence.give_baseline(rest)))
        return results[-1]

    async def forget_baseline(self, session_id: str, face_id: int | None) -> None:
        await self._commit(
            await self.open(session_id), lambda latest: latest.sequence.forget_baselines(face_id)
        )

    async def summarize(self, session_id: str) -> SessionSummary:
        session = await self.open(session_id)
        clock = session.sequence.state.clock
        return SessionSummary(
            **session.sequence.summary().fields(),
            last_seq=clock.seq,
            last_timestamp_ms=clock.timestamp_ms,
            expires_at=_expiry(session.stored),
        )

    async def delete(self, session_id: str) -> None:
        await self._store.delete(session_id)

    async def _observe(self, session: OpenSession, frame: Frame) -> ObservedFrame:
        sequence = session.sequence

        def begin() -> Callable[[Grey], ObservedFrame]:
            frame.is_final = True
            extractor, plan = sequence.model.extractor, sequence.plan(session.timing(frame))
            if regions := frame.stamp.regions:
                return partial(observe_regions, extractor, regions=regions, plan=plan)
            return partial(observe, extractor, plan=plan)

        return await self._observer.look_at_frame(
            session.id,
            frame,
            begin,
            max_faces=sequence.options.max_faces,
            followed=len(sequence.state.people.tracks),
        )

    async def _commit(
        self,
        session: OpenSession,
        change: Callable[[OpenSession], bytes | None],
        frame: Frame | None = None,
        faces: int = 0,
    ) -> OpenSession:
        """Redo `change` on each newer version until it is written, or its frame turns out to be in."""
        async with self._turns.at(session.id):
            written = False
            while not (written or (frame and session.has(frame))):
                written, session = await self._write(session, change, faces)
        return session

    async def _write(
        self, session: OpenSession, change: Callable[[OpenSession], bytes | None], faces: int
    ) -> tuple[bool, OpenSession]:
        """`change` returns a frame's reply, or None if it is no frame. The latest version comes back."""
        began, sequence = perf_counter(), session.sequence

        def update() -> tuple[bytes | None, bytes]:
            return change(session), _record(sequence)

        reply, record = await self._observer.run_aside(update) if faces > _FACES_ON_THE_LOOP else update()
        updated = perf_counter()
        ttl_ms = _ttl_ms(sequence.options) if reply else None
        written, stored = await self._store.write(
            session.id, session.stored, record, reply or session.stored.reply, ttl_ms
        )
        self._metrics.updating.observe(updated - began)
        self._metrics.storing.observe(perf_counter() - updated)
        if not written:
            self._metrics.conflicts.inc()
            return False, self._load(session.id, stored)
        if reply:
            self._metrics.session_frames.inc()
        return True, OpenSession(session.id, stored, sequence, monotonic(), session.stored.write_id)

    def _load(self, session_id: str, stored: Stored) -> OpenSession:
        seen_s = monotonic()
        try:
            record = Record.read(stored.record, lambda name: self._catalog.get(name).labels)
            sequence = Sequence(self._catalog.get(record.options.model), record.options, record.state)
        except ModelNotFoundError:
            raise _model_changed() from None
        if sequence.model.version != record.model_version:
            # A shipped model keeps its labels from build to build. A user's own may be anything by now.
            if record.options.model not in SHIPPED_NAMES:
                raise _model_changed()
            sequence.leave_manifold()
        return OpenSession(session_id, stored, sequence, seen_s)


def _is_next(session: OpenSession, frame: Frame) -> bool:
    """Otherwise only the store's version can say whether the frame is a repeat, or out of order."""
    clock = session.sequence.state.clock
    return not (session.has(frame) or clock.is_past(frame.stamp.seq, frame.stamp.timestamp_ms))


def _apply(observed: ObservedFrame, frame: Frame, session: OpenSession) -> bytes:
    sequence = session.sequence
    result = sequence.apply(observed, session.timing(frame))
    if frame.stamp.regions is not None:
        result.next_regions = regions_after(sequence.model.extractor, observed, sequence.next_plan())
    return result.to_json()


def _record(sequence: Sequence) -> bytes:
    return Record(FORMAT_VERSION, sequence.options, sequence.model.version, sequence.state).to_json()


def _model_changed() -> ModelChangedError:
    return ModelChangedError(
        "The model that this session began with is not served here. Create a new session."
    )


def _ttl_ms(options: SessionOptions) -> int:
    return math.ceil(options.ttl_s * 1000)


def _expiry(stored: Stored) -> str:
    return rfc_3339(datetime.fromtimestamp((stored.now_ms + stored.ttl_ms) / 1000, UTC))
