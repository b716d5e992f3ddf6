"""All that is done with a session but sending it frames: its beginning, its results and its end."""

import math
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from functools import partial

from mien.core.catalog import Catalog
from mien.core.options import ServedOptions, SessionInfo
from mien.core.pipeline.history import Finished
from mien.core.pipeline.sequence import State
from mien.core.pipeline.still import observe_resting_face
from mien.core.resources import EventPage, SessionPage, SessionSummary
from mien.core.results import BaselineResult, Event
from mien.errors import (
    ModelChangedError,
    NotRecordedError,
    OverloadedError,
    SessionNotFoundError,
    StoreUnavailableError,
)
from mien.serving.admission.callers import Caller, Lane
from mien.serving.admission.observer import Observer
from mien.serving.sessions.index import listed
from mien.serving.sessions.logs import ARCHIVE, EVENTS, FRAMES, decompressed
from mien.serving.sessions.record import FORMAT_VERSION, Record
from mien.serving.sessions.session import OpenSession, expiry_of, name_of
from mien.serving.sessions.versions import SessionVersions
from mien.serving.stores.store import NOTHING, Store, let_frames_pass
from mien.serving.tenants import Tenant

_IDLE_S_WITH_WEBHOOK = 10
"""Longer than a client takes to reach another worker, or a store to fail over."""


class Sessions:
    def __init__(self, store: Store, versions: SessionVersions, catalog: Catalog, observer: Observer) -> None:
        self._store, self._records, self._versions = store, store.records, versions
        self._catalog, self._observer = catalog, observer

    async def create(self, session_id: str, options: ServedOptions, tenant: Tenant) -> SessionInfo:
        model, index = self._catalog.get(options.model), self._versions.index
        ttl_ms = math.ceil(options.ttl_s * 1000)
        if tenant.webhook_url and options.idle_s is None:
            options = options.model_copy(update={"idle_s": _IDLE_S_WITH_WEBHOOK})
        await self._store.check()
        record = Record(FORMAT_VERSION, options, model.version, State(), tenant.name, 1000 * time.time())
        _, stored = await self._records.write(name_of(session_id), NOTHING, record.to_json(), b"", ttl_ms)
        await index.enter(session_id, tenant, ttl_ms)
        try:
            await index.check_limits(tenant)
        except OverloadedError:
            await self._erase(session_id, tenant)
            raise
        return SessionInfo(
            id=session_id, expires_at=expiry_of(stored), model_version=model.version, **dict(options)
        )

    async def list_of(self, tenant: Tenant, after_ms: float, limit: int) -> SessionPage:
        entries, sessions = await self._versions.index.page(tenant, after_ms, limit + 1), []
        for session_id, _ in entries[:limit]:
            with suppress(SessionNotFoundError, ModelChangedError):
                sessions.append(listed(session_id, await self._records.read(name_of(session_id))))
            await let_frames_pass()
        return SessionPage(sessions, repr(entries[limit - 1][1]) if entries[limit:] else None)

    async def set_baseline(self, session_id: str, image: bytes, caller: Caller) -> BaselineResult:
        session = await self._versions.open(session_id, caller)
        look = partial(observe_resting_face, session.sequence.model)
        rest = await self._observer.look_at_upload(Lane(session.tenant.name, session_id), image, look)
        results: list[BaselineResult] = []
        await self._versions.commit(
            session, lambda latest: results.append(latest.sequence.give_baseline(rest))
        )
        return results[-1]

    async def forget_baseline(self, session_id: str, face_id: int | None, caller: Caller) -> None:
        session = await self._versions.open(session_id, caller)
        await self._versions.commit(session, lambda latest: latest.sequence.forget_baselines(face_id))

    async def summarize(self, session_id: str, caller: Caller) -> SessionSummary:
        session = await self._versions.open(session_id, caller)
        record, clock = session.record, session.record.state.clock
        async for page in ARCHIVE.pages(self._records, session.name, 0, record.logs.archive):
            session.sequence.archive += map(Finished.from_json, page)
        # Hours of episodes take long enough to sort that live frames would notice.
        summary = await self._observer.run_aside(session.sequence.summary)
        return SessionSummary(
            **summary.fields(),
            metadata=record.options.metadata,
            last_seq=clock.seq,
            last_timestamp_ms=clock.timestamp_ms,
            expires_at=expiry_of(session.stored, record.grace_ms),
        )

    async def events(self, session_id: str, caller: Caller, after: int, limit: int) -> EventPage:
        """An `after` that is past the end, as after a store has fallen back, is brought back to it."""
        name = name_of(session_id)
        record, _ = self._versions.read_record(session_id, await self._records.read(name), caller)
        length = record.logs.events
        first = max(min(after, length), EVENTS.forgotten(length))
        last = min(first + limit, length)
        events = [
            Event.from_json(each)
            async for page in EVENTS.pages(self._records, name, first, last)
            for each in page
        ]
        return EventPage(events, last, omitted=max(first - after, 0))

    async def has_news(self, session_id: str, after: int) -> bool:
        """Whether `events` would give anything but the same number again. It is one cheap command."""
        last, following = await self._records.fields(
            name_of(session_id), [EVENTS.field(after), EVENTS.field(after + 1)]
        )
        return following is not None or (after > 0 and last is None)

    async def recorded_frames(self, session: OpenSession, after: int) -> AsyncIterator[list[bytes]]:
        """The results as JSON, in pages."""
        async for page in FRAMES.pages(self._records, session.name, after, session.record.logs.frames):
            yield list(map(decompressed, page))

    async def open_recorded(self, session_id: str, caller: Caller) -> OpenSession:
        session = await self._versions.open(session_id, caller)
        if not session.record.options.record:
            raise NotRecordedError('This session keeps no frames. Create one with {"record": true}.')
        return session

    async def finish(self, session_id: str, caller: Caller) -> EventPage:
        changed, latest = await self._versions.commit(
            await self._versions.open(session_id, caller),
            partial(OpenSession.finish, by_token=caller.is_token),
        )
        assert changed
        return EventPage(changed.changes.events, latest.record.logs.events)

    async def end_if_abandoned(self, session_id: str) -> float | None:
        """Returns in how many milliseconds to ask again, or None if nothing is under way."""

        def is_abandoned(session: OpenSession) -> bool:
            return (left_ms := session.idle_in_ms()) is not None and left_ms <= 0

        try:
            session = await self._versions.open(session_id, None)
            return (await self._versions.commit(session, OpenSession.interrupt, is_abandoned))[1].idle_in_ms()
        except SessionNotFoundError, ModelChangedError:
            return None

    async def delete(self, session_id: str, caller: Caller) -> None:
        """A webhook still gets what it has not had, with the ends of whatever was under way."""
        assert caller.tenant
        # Neither a model that is gone nor a full store may keep a session from being deleted.
        with suppress(ModelChangedError):
            session = await self._versions.open(session_id, caller)
            if session.tenant.webhook_url and session.record.state.people.tracks:
                with suppress(StoreUnavailableError):
                    await self._versions.commit(session, OpenSession.finish)
        await self._erase(session_id, caller.tenant)

    async def _erase(self, session_id: str, tenant: Tenant) -> None:
        await self._records.delete(name_of(session_id))
        await self._versions.index.remove(session_id, tenant.name)
