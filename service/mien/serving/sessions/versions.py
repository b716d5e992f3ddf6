"""Reads a session, and stores its next version if nobody else has meanwhile."""

from collections.abc import Callable
from time import perf_counter

from mien.core.catalog import SHIPPED_NAMES, Catalog
from mien.core.pipeline.sequence import Sequence
from mien.errors import ModelChangedError, ModelNotFoundError, UnauthorizedError
from mien.serving.admission.callers import Caller
from mien.serving.admission.observer import Observer
from mien.serving.metrics import Metrics
from mien.serving.sessions.index import SessionIndex
from mien.serving.sessions.migrations import with_current_fields
from mien.serving.sessions.record import Record, is_current
from mien.serving.sessions.session import OpenSession, name_of
from mien.serving.sessions.write_locks import WriteLocks
from mien.serving.settings import Settings
from mien.serving.stores.store import Attachments, Store, Stored, no_such_session
from mien.serving.tenants import Tenant
from mien.serving.webhooks import Webhooks

_FACES_ON_THE_LOOP = 12
"""Each takes about half a millisecond to apply, during which no other stream would be served."""
_REMEMBERED_OWNERS = 10_000


class SessionVersions:
    def __init__(
        self,
        settings: Settings,
        store: Store,
        catalog: Catalog,
        observer: Observer,
        webhooks: Webhooks,
        metrics: Metrics,
    ) -> None:
        self.records, self.index, self._catalog = store.records, SessionIndex(settings, store), catalog
        self._observer, self._webhooks, self._metrics = observer, webhooks, metrics
        self._tenants = {tenant.name: tenant for tenant in settings.all_tenants}
        self._first_tenant, self._locks = settings.all_tenants[0], WriteLocks()
        self._owners: dict[str, Tenant] = {}

    def known_owner(self, session_id: str) -> Tenant | None:
        """Without asking the store."""
        return self._first_tenant if len(self._tenants) == 1 else self._owners.get(session_id)

    async def open(self, session_id: str, caller: Caller | None) -> OpenSession:
        """With no caller, it is the worker itself that asks."""
        return self.load(session_id, await self.records.read(name_of(session_id)), caller)

    def load(self, session_id: str, stored: Stored, caller: Caller | None = None) -> OpenSession:
        record, tenant = self.read_record(session_id, stored, caller)
        try:
            sequence = Sequence(self._catalog.get(record.options.model), record.options, record.state)
        except ModelNotFoundError:
            raise _model_changed() from None
        if sequence.model.version != record.model_version:
            # A shipped model keeps its labels from build to build. A user's own may be anything by now.
            if record.options.model not in SHIPPED_NAMES:
                raise _model_changed()
            sequence.leave_manifold()
            record.model_version = sequence.model.version
        if stored.reply and not is_current(stored.record):
            stored = stored._replace(reply=with_current_fields(stored.reply))
        return OpenSession(session_id, stored, record, sequence, tenant)

    def read_record(self, session_id: str, stored: Stored, caller: Caller | None) -> tuple[Record, Tenant]:
        """All that can be known of a session without its model."""
        try:
            record = Record.read(stored.record, lambda name: self._catalog.get(name).labels)
        except ModelNotFoundError:
            raise _model_changed() from None
        if (tenant := self._tenants.get(record.tenant or self._first_tenant.name)) is None:
            raise no_such_session()
        if len(self._owners) >= _REMEMBERED_OWNERS:
            self._owners.clear()
        self._owners[session_id] = tenant
        if caller:
            admit(caller, record, tenant, stored.now_ms)
        return record, tenant

    async def commit(
        self,
        session: OpenSession,
        change: Callable[[OpenSession], object],
        is_needed: Callable[[OpenSession], bool] = lambda _: True,
        faces: int = 0,
    ) -> tuple[OpenSession | None, OpenSession]:
        """Redoes `change` on each newer version until it is written, or no longer needed.

        Returns the version that took the change, if any, and the latest.
        """
        async with self._locks.on(session.id):
            while is_needed(session):
                await self.change(session, change, faces)
                written, latest = await self.write(session, faces)
                if written:
                    return session, latest
                session = latest
        return None, session

    async def change(self, session: OpenSession, change: Callable[[OpenSession], object], faces: int) -> None:
        began, session.is_spent = perf_counter(), True
        if faces > _FACES_ON_THE_LOOP:
            await self._observer.run_aside(lambda: change(session))
        else:
            change(session)
        self._metrics.updating.observe(perf_counter() - began)

    async def write(self, session: OpenSession, faces: int = 0) -> tuple[bool, OpenSession]:
        """Whether its changes are in, and the latest version."""
        began, record, changes, tenant = perf_counter(), session.record, session.changes, session.tenant
        if record.tenant is None:
            record.tenant, record.created_ms = tenant.name, session.stored.now_ms
            await self.index.enter(session.id, tenant, session.stored.ttl_ms)
        ttl_ms = session.next_ttl_ms()
        if changes.events and (changes.messages or record.grace_ms):
            await self._webhooks.expect(session.name, tenant)
        text = (
            await self._observer.run_aside(record.to_json) if faces > _FACES_ON_THE_LOOP else record.to_json()
        )
        written, stored = await self.records.write(
            session.name,
            session.stored,
            text,
            session.reply,
            ttl_ms,
            Attachments(changes.fields, changes.messages),
        )
        self._metrics.storing.observe(perf_counter() - began)
        if not written:
            self._metrics.conflicts.inc()
            return False, self.load(session.id, stored)
        if changes.messages:
            self._webhooks.send(session.name, tenant)
        return True, OpenSession(
            session.id, stored, record, session.sequence, tenant, session.stored.write_id
        )


def admit(caller: Caller, record: Record, tenant: Tenant, now_ms: float) -> None:
    """A token has been checked against the session's id already, and here learns whose it is."""
    if caller.is_token:
        caller.tenant, lasts_s = tenant, record.options.token_ttl_s
        if lasts_s is not None and now_ms > record.created_ms + 1000 * lasts_s:
            raise UnauthorizedError("This session's token has expired. Ask for a new session.")
    elif caller.tenant is not tenant:
        raise no_such_session()


def _model_changed() -> ModelChangedError:
    return ModelChangedError(
        "The model that this session began with is not served here. Create a new session."
    )
