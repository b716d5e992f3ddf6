"""What a worker has only so much of, and how much of it one caller or tenant may take."""

import math
from collections import Counter
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from time import monotonic
from typing import Self

from mien.errors import OverloadedError
from mien.serving.admission.callers import Caller, Lane
from mien.serving.metrics import Metrics
from mien.serving.settings import Settings

SMALL_BYTES = 2**19
"""Webcam frames are smaller than this, and go on when large uploads have taken all the room."""


class Limits:
    def __init__(self, settings: Settings, metrics: Metrics) -> None:
        self._settings, self._metrics = settings, metrics
        self._streams = Quota(settings.max_streams, "open streams")
        self._videos = Quota(settings.max_videos, "videos")
        room = max(settings.max_buffered_bytes, 2 * settings.max_image_bytes)
        self._buffers = Quota(room, "uploads", free=SMALL_BYTES)
        self._held = Counter[Hashable]()
        self.backlog = Backlog(settings.threads + settings.max_queue)
        self.rates = {
            tenant.name: Rate(tenant.max_frames_per_s)
            for tenant in settings.all_tenants
            if tenant.max_frames_per_s
        }

    @contextmanager
    def stream(self, caller: Caller) -> Iterator[None]:
        assert caller.tenant
        per_token = self._settings.max_token_streams if caller.is_token else None
        with (
            self._one_of(per_token, "token", caller.name, "open streams"),
            self._one_of(caller.tenant.max_streams, "tenant", caller.tenant.name, "open streams"),
            self._streams.hold(1, self._owner(caller)),
            self._metrics.streams.labels(caller.tenant.name).track_inprogress(),
        ):
            yield

    @contextmanager
    def video(self, caller: Caller) -> Iterator[None]:
        assert caller.tenant
        with (
            self._one_of(caller.tenant.max_videos, "tenant", caller.tenant.name, "videos"),
            self._videos.hold(1, self._owner(caller)),
            self._metrics.videos.labels(caller.tenant.name).track_inprogress(),
        ):
            yield

    def buffer(self, caller: Caller | None, size: int = 0) -> Claim:
        return self._buffers.hold(size, caller and self._owner(caller))

    def _owner(self, caller: Caller) -> str:
        """A lone tenant has the whole worker, so there it is shared out among that tenant's callers."""
        return caller.tenant.name if caller.tenant and len(self._settings.all_tenants) > 1 else caller.name

    @contextmanager
    def _one_of(self, limit: int | None, kind: str, name: str, things: str) -> Iterator[None]:
        if limit and self._held[kind, name, things] >= limit:
            raise OverloadedError(
                f"This {kind} already has its {limit:,} {things}. End one, or try again shortly."
            )
        _add(self._held, (kind, name, things), 1)
        try:
            yield
        finally:
            _add(self._held, (kind, name, things), -1)


class Quota:
    """Refuses at once when it has run out. Claims of up to `free` are not counted, and so never refused.

    One owner may take all of it, but what it holds beyond a half keeps nobody else out.
    """

    def __init__(self, limit: int, things: str, free: int = 0) -> None:
        self._limit, self._things, self.free = limit, things, free
        self._held = Counter[Hashable]()

    def hold(self, amount: int = 1, owner: Hashable = None) -> Claim:
        claim = Claim(self, owner)
        claim.resize(amount)
        return claim

    def change(self, owner: Hashable, amount: int) -> None:
        if amount > 0 and self._held.total() + amount > self._limit:
            half, most = math.ceil(self._limit / 2), max(self._held.values(), default=0)
            counted = self._held.total() - max(most - half, 0)
            if self._held[owner] + amount > half or counted + amount > self._limit:
                raise OverloadedError(
                    f"The server has as many {self._things} as it can take. Try again shortly."
                )
        _add(self._held, owner, amount)


class Claim:
    """A part of a quota, given back at the end of a `with` block."""

    def __init__(self, quota: Quota, owner: Hashable) -> None:
        self._quota, self._owner, self._amount = quota, owner, 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.resize(0)

    def resize(self, amount: int) -> None:
        amount = amount if amount > self._quota.free else 0
        if amount != self._amount:
            self._quota.change(self._owner, amount - self._amount)
            self._amount = amount


class Backlog:
    """Counts the frames that a worker has taken on, to turn more away before they cost anything."""

    def __init__(self, room: int) -> None:
        self._room, self.count = room, 0
        self._by_tenant: dict[str, Counter[Hashable]] = {}

    def enter(self, lane: Lane) -> None:
        self.count += 1
        _add(self._by_tenant.setdefault(lane.tenant, Counter()), lane.name, 1)

    def leave(self, lane: Lane) -> None:
        self.count -= 1
        _add(self._by_tenant[lane.tenant], lane.name, -1)

    def is_outnumbered(self, lane: Lane) -> bool:
        """Whether it is its tenant's only session here, beside a tenant that has several."""
        sessions = {tenant: len(frames) for tenant, frames in self._by_tenant.items()}
        return sessions.get(lane.tenant, 0) <= 1 < max(sessions.values(), default=0)

    def has_room_for(self, lane: Lane) -> bool:
        """Even when it is full there is room for a tenant, or a session, that has less than the greediest."""
        if self.count < self._room:
            return True
        own = self._by_tenant.get(lane.tenant, Counter())
        most = max(frames.total() for frames in self._by_tenant.values())
        return own.total() + 1 < most or own[lane.name] + 1 < max(own.values(), default=0)


class Rate:
    """A token bucket that holds a second's frames."""

    def __init__(self, per_s: float) -> None:
        self._per_s, self._paid_until_s = per_s, -math.inf

    def take(self) -> None:
        if self._paid_until_s - monotonic() > 1:
            raise OverloadedError(f"This tenant may send {self._per_s:g} frames a second. Send fewer.")
        self.reserve()

    def reserve(self) -> float:
        """Takes the next frame's place, however far off, and returns the seconds until then."""
        now_s = monotonic()
        begins_s = max(self._paid_until_s, now_s)
        self._paid_until_s = begins_s + 1 / self._per_s
        return max(begins_s - now_s - 1, 0)


def _add(counts: Counter[Hashable], key: Hashable, amount: int) -> None:
    counts[key] += amount
    if not counts[key]:
        del counts[key]
