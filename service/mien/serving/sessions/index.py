"""Which sessions there are: for the limits on their number, and for a tenant's list."""

import asyncio
from typing import Any

from pydantic import AliasPath, BaseModel, Field, ValidationError

from mien.core.resources import ListedSession
from mien.errors import OverloadedError
from mien.serving.sessions.session import date_of, expiry_of, name_of
from mien.serving.settings import Settings
from mien.serving.stores.store import Store, Stored, damaged
from mien.serving.tenants import Tenant

_BY_EXPIRY = "sessions"
"""Each as `<id> <tenant>`, by when it was last known to expire. Frames leave it alone.

Releases that knew no tenants entered the id alone."""
_SWEEP, _SWEEP_LEASE_MS = 256, 5000
_LOOK_AGAIN_MS = 600_000


class SessionIndex:
    def __init__(self, settings: Settings, store: Store) -> None:
        self._settings, self._sets, self._records = settings, store.sets, store.records

    async def enter(self, session_id: str, tenant: Tenant, ttl_ms: float) -> None:
        """The entry by expiry comes first and goes last, since the sweep finds the other only through it."""
        await self._sets.add(_BY_EXPIRY, f"{session_id} {tenant.name}", ttl_ms)
        await asyncio.gather(
            self._sets.add(_by_creation(tenant.name), session_id), self._sets.remove(_BY_EXPIRY, session_id)
        )

    async def remove(self, session_id: str, tenant: str) -> None:
        await self._sets.remove(_by_creation(tenant), session_id)
        entries = f"{session_id} {tenant}", session_id
        await asyncio.gather(*(self._sets.remove(_BY_EXPIRY, entry) for entry in entries))

    async def check_limits(self, tenant: Tenant) -> None:
        """Call it once a new session has been entered, so that two cannot both take the last place."""
        most = self._settings.max_sessions
        # Unless told otherwise, one of several tenants cannot fill the store.
        own_most = tenant.max_sessions or (-(-most // 2) if len(self._settings.all_tenants) > 1 else most)
        for name, limit in ((_by_creation(tenant.name), own_most), (_BY_EXPIRY, most)):
            if await self._sets.count(name) > limit:
                await self.sweep()
                if await self._sets.count(name) > limit:
                    raise OverloadedError(
                        f"There are already {limit:,} sessions. Delete finished ones, or try again later."
                    )

    async def page(self, tenant: Tenant, after_ms: float, limit: int) -> list[tuple[str, float]]:
        """Each id with the time at which it was entered. Some may have expired since."""
        return await self._sets.after(_by_creation(tenant.name), after_ms, limit)

    async def sweep(self) -> None:
        """Corrects some of the entries that have fallen due."""

        async def correct(entry: str) -> None:
            session_id, _, tenant = entry.partition(" ")
            left_ms = await self._records.time_left_ms(name_of(session_id))
            if left_ms is None:
                await self.remove(session_id, tenant)
            else:
                # Its time may be cut short, when what is under way ends and it loses its grace.
                await self._sets.settle(_BY_EXPIRY, entry, claimed_ms, min(left_ms, _LOOK_AGAIN_MS))

        due, claimed_ms = await self._sets.claim_due(_BY_EXPIRY, _SWEEP_LEASE_MS, _SWEEP)
        await asyncio.gather(*map(correct, due))


class _Listing(BaseModel):
    """What a list shows of a record.

    Later formats keep these where they are, so that in a rolling update every worker lists every session.
    """

    metadata: dict[str, Any] = Field(default={}, validation_alias=AliasPath("options", "metadata"))
    frame_count: int = Field(validation_alias=AliasPath("state", "frame_count"))
    created_ms: float
    grace_ms: int


def listed(session_id: str, stored: Stored) -> ListedSession:
    try:
        record = _Listing.model_validate_json(stored.record)
    except ValidationError:
        raise damaged() from None
    times = date_of(record.created_ms), expiry_of(stored, record.grace_ms)
    return ListedSession(session_id, record.metadata, record.frame_count, *times)


def _by_creation(tenant: str) -> str:
    return f"sessions:{tenant}"
