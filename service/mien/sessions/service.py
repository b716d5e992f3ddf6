"""The session rules: read the record, observe, update, and write it back if nobody else has."""

import asyncio
import math
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from time import monotonic, perf_counter
from weakref import WeakValueDictionary

from mien.catalog import Catalog
from mien.errors import ModelChangedError, ModelNotFoundError
from mien.metrics import Metrics
from mien.model import Model
from mien.options import SessionInfo, SessionOptions, Stamp
from mien.pipeline.observe import observe, observe_resting_face
from mien.pipeline.update import forget_baselines, give_baseline
from mien.results import BaselineResult, SessionSummary
from mien.scheduling.crowd import Crowd
from mien.scheduling.observer import Observer
from mien.sessions.record import Arrival, Record
from mien.stores.store import Store, Stored, unavailable

_COMMIT_DEADLINE_S = 1.8


@dataclass(slots=True)
class Frame:
    image: bytes
    stamp: Stamp
    arrived_s: float
    """By `time.monotonic`."""
    dropped: int = 0
    is_final: bool = False
    """Work on it has begun, or it has been answered."""

    def give_way_to(self, newer: "Frame") -> bool:
        """Hand its place in the queue to a newer frame, so that a long wait gives no stale answer."""
        seq, newer_seq = self.stamp.seq, newer.stamp.seq
        if self.is_final or (newer_seq is not None and (seq is None or newer_seq <= seq)):
            return False
        self.image, self.stamp, self.arrived_s = newer.image, newer.stamp, newer.arrived_s
        self.dropped += 1
        return True


@dataclass(slots=True)
class View:
    """One version of a session, as this worker last saw it."""

    id: str
    stored: Stored
    record: Record
    model: Model
    seen_s: float

    def arrival(self, frame: Frame) -> Arrival:
        """The frame's arrival on the store's clock, the one clock that all workers share."""
        return Arrival(
            frame.stamp, self.stored.now_ms + (frame.arrived_s - self.seen_s) * 1000, frame.dropped
        )


_Change = Callable[[View], bytes | None]
"""Changes the view's record in place. Returns the frame's reply, or None if the change is not a frame."""


class Sessions:
    def __init__(
        self, store: Store, catalog: Catalog, observer: Observer, crowd: Crowd, metrics: Metrics
    ) -> None:
        self._store, self._catalog, self._observer, self._metrics = store, catalog, observer, metrics
        self._crowd = crowd
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def create(self, session_id: str, options: SessionOptions) -> SessionInfo:
        version = self._catalog.get(options.model).version
        stored = await self._store.create(session_id, Record(options, version).to_json(), _ttl_ms(options))
        return SessionInfo(id=session_id, expires_at=_expiry(stored), model_version=version, **dict(options))

    async def open(self, session_id: str) -> View:
        return self._view(session_id, await self._store.read(session_id))

    async def submit(self, session_id: str, frame: Frame, remembered: View | None = None) -> View:
        """Apply a frame exactly once; the reply is in the returned view.

        A stream passes the view from its last frame, which saves a read. That view is spent either way.
        """
        self._crowd.enter(session_id)
        try:
            return await self._apply_once(session_id, frame, remembered)
        finally:
            self._crowd.leave(session_id)

    async def set_baseline(self, session_id: str, image: bytes) -> BaselineResult:
        view = await self.open(session_id)
        async with self._observer.turn(session_id):
            seen = await self._observer.look(image, partial(observe_resting_face, view.model), max_faces=2)
        result = BaselineResult("given", None)

        def give(view: View) -> None:
            result.face_id = give_baseline(view.record.state, view.record.options, seen)

        await self._commit(view, give)
        return result

    async def forget_baseline(self, session_id: str) -> None:
        await self._commit(await self.open(session_id), lambda view: forget_baselines(view.record.state))

    async def summarize(self, session_id: str) -> SessionSummary:
        view = await self.open(session_id)
        return SessionSummary(
            **view.record.summarize(view.model).fields(),
            last_seq=view.record.last_seq,
            last_timestamp_ms=view.record.last_timestamp_ms,
            expires_at=_expiry(view.stored),
        )

    async def delete(self, session_id: str) -> None:
        await self._store.delete(session_id)

    async def _apply_once(self, session_id: str, frame: Frame, remembered: View | None) -> View:
        if remembered and not (
            remembered.record.is_repeat(frame.stamp) or remembered.record.is_older(frame.stamp)
        ):
            written, stored = await self._write(remembered, await self._observe(remembered, frame))
            if written:
                return View(session_id, stored, remembered.record, remembered.model, monotonic())
            # The faces were sought where an old version expected them, so the frame is observed again.
            view = self._view(session_id, stored)
        else:
            view = await self.open(session_id)
        if view.record.is_repeat(frame.stamp):
            return view
        return await self._commit(view, await self._observe(view, frame), frame.stamp)

    async def _observe(self, view: View, frame: Frame) -> _Change:
        async with self._observer.turn(view.id):
            frame.is_final = True
            plan = view.record.plan(view.arrival(frame))
            look = partial(observe, view.model, plan=plan)
            sighting = await self._observer.look(frame.image, look, plan.max_faces)

        def apply(view: View) -> bytes:
            result = view.record.apply(view.model, sighting, view.arrival(frame))
            view.record.trim()
            return result.to_json()

        return apply

    async def _commit(self, view: View, change: _Change, stamp: Stamp | None = None) -> View:
        """Redo `change` on each newer version until it is written, or its frame turns out to be in."""
        # With one contender from each worker, a write rarely needs a third try.
        lock = self._locks.setdefault(view.id, asyncio.Lock())
        try:
            async with asyncio.timeout(_COMMIT_DEADLINE_S), lock:
                while not (stamp and view.record.is_repeat(stamp)):
                    written, stored = await self._write(view, change)
                    if written:
                        return View(view.id, stored, view.record, view.model, monotonic())
                    view = self._view(view.id, stored)
        except TimeoutError:
            raise unavailable("did not answer") from None
        return view

    async def _write(self, view: View, change: _Change) -> tuple[bool, Stored]:
        began = perf_counter()
        reply = change(view)
        record = view.record.to_json()
        updated = perf_counter()
        ttl_ms = _ttl_ms(view.record.options) if reply else None
        written, stored = await self._store.write(
            view.id, view.stored.write_id, record, reply or view.stored.reply, ttl_ms
        )
        self._metrics.updating.observe(updated - began)
        self._metrics.storing.observe(perf_counter() - updated)
        if not written:
            self._metrics.conflicts.inc()
        elif reply:
            self._metrics.session_frames.inc()
        return written, stored

    def _view(self, session_id: str, stored: Stored) -> View:
        seen_s, record = monotonic(), Record.read(stored.record)
        try:
            model = self._catalog.get(record.options.model)
        except ModelNotFoundError:
            model = None
        if model is None or model.version != record.model_version:
            raise ModelChangedError(
                "The model that this session began with is not served here. Create a new session."
            )
        return View(session_id, stored, record, model, seen_s)


def _ttl_ms(options: SessionOptions) -> int:
    return math.ceil(options.ttl_s * 1000)


def _expiry(stored: Stored) -> str:
    expires = datetime.fromtimestamp((stored.now_ms + stored.ttl_ms) / 1000, UTC)
    return expires.isoformat(timespec="milliseconds").replace("+00:00", "Z")
