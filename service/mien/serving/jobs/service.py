"""Jobs' records: taking a job on, telling how it stands, ending it and erasing it."""

import hashlib
import json
import math
import secrets
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import BinaryIO, NamedTuple

import zstandard

from mien.core.jsonable import Jsonable
from mien.core.options import JobOptions
from mien.core.resources import JobError, JobInfo, JobStatus
from mien.core.results import VideoSummary
from mien.errors import (
    InvalidRequestError,
    JobFailedError,
    JobNotFoundError,
    MienError,
    OverloadedError,
    SessionNotFoundError,
    StoreUnavailableError,
    check_bytes,
)
from mien.serving.jobs.storage import SHARED, Storage, folder_of, path_of_source
from mien.serving.metrics import Metrics
from mien.serving.sessions.record import from_later_release
from mien.serving.sessions.session import expiry_of
from mien.serving.settings import Settings
from mien.serving.stores.store import NOTHING, Attachments, Store, Stored
from mien.serving.tenants import Tenant
from mien.serving.webhooks import Webhooks, message_of

FORMAT_VERSION = 1
"""Of the record and of the files. A checkpoint has none: one that cannot be used only costs time."""
_UNFINISHED = "jobs:unfinished"
"""By when each was submitted."""
_SERVERS = "jobs:servers"
"""The storages that are one server's own, by when that server will be taken for dead."""
_LEASES_TO_DEATH = 6
_UNFINISHED_TTL_MS = 7 * 86_400_000
_UPLOAD_MS = 3_600_000
"""Files that have had no record for this long are taken for the leavings of a worker that died."""
_MOST_READ = 100_000
_SUMMARY = "summary"


@dataclass(slots=True)
class Checkpoint:
    path: str
    sha256: str
    """It is a pickle, so it is read only if it is what a worker wrote."""
    made_by: str
    """The versions of mien and of the model."""


@dataclass(slots=True)
class Job(Jsonable):
    format_version: int
    id: str
    tenant: str
    storage: str
    options: JobOptions
    kept_s: float
    video: str
    baseline: str | None
    status: JobStatus = "queued"
    run: str = ""
    """Names the worker's attempt that alone may change it."""
    deaths: int = 0
    progress: float = 0.0
    counted_s: float = 0.0
    """Of the video, in the tenant's usage."""
    part_frames: list[int] = field(default_factory=list)
    """How many results each of its files holds."""
    checkpoint: Checkpoint | None = None
    error: JobError | None = None

    @property
    def has_ended(self) -> bool:
        return self.status in ("done", "failed")

    def part_path(self, index: int) -> str:
        return f"{folder_of(self.id)}/frames/{index}.ndjson.zst"


class Entry(NamedTuple):
    """An unfinished job."""

    id: str
    tenant: str
    storage: str

    @property
    def member(self) -> str:
        """As the store's set holds it."""
        return " ".join(self)


class Upload(NamedTuple):
    video: BinaryIO
    baseline: BinaryIO | None


class Jobs:
    def __init__(self, settings: Settings, store: Store, webhooks: Webhooks, metrics: Metrics) -> None:
        self.storage = Storage(settings)
        self.tenants = {tenant.name: tenant for tenant in settings.all_tenants}
        self._settings, self._store, self._webhooks, self._metrics = settings, store, webhooks, metrics
        self._files, self._lease_ms = _with_files_in(self.storage.id), round(1000 * settings.lease_s)
        self._death_ms = _LEASES_TO_DEATH * self._lease_ms

    def id_for(self, tenant: Tenant, idempotency_key: str | None) -> str:
        if idempotency_key is None:
            return secrets.token_hex(16)
        return hashlib.sha256(f"{tenant.name} {idempotency_key}".encode()).hexdigest()[:32]

    async def check_room(self, tenant: Tenant) -> None:
        await self._store.check()
        limit = tenant.max_jobs or self._settings.max_jobs
        if await self._store.sets.count(_UNFINISHED) < limit:
            return
        if sum(entry.tenant == tenant.name for entry in await self.unfinished()) >= limit:
            raise OverloadedError(f"This tenant has {limit:,} unfinished jobs. Try again when one has ended.")

    async def submit(self, job_id: str, tenant: Tenant, options: JobOptions, source: Upload | str) -> None:
        """If a job with this id has been submitted meanwhile, that one stands."""
        # Two submissions with one key must not write each other's files.
        inputs = f"{folder_of(job_id)}/input/{secrets.token_hex(4)}"
        await self._store.sets.add(self._files, job_id, _UPLOAD_MS)
        if isinstance(source, str):
            video, baseline = await self._checked_source(tenant, source), None
        else:
            video, baseline = f"{inputs}/video", f"{inputs}/baseline" if source.baseline else None
            await self.storage.put(video, source.video)
            if source.baseline and baseline:
                await self.storage.put(baseline, source.baseline)
        kept_s = options.ttl_s if "ttl_s" in options.model_fields_set else self._settings.job_ttl_s
        job = Job(FORMAT_VERSION, job_id, tenant.name, self.storage.id, options, kept_s, video, baseline)
        await self._show_life()
        written, _ = await self._store.records.write(
            _name(job_id), NOTHING, job.to_json(), b"", _UNFINISHED_TTL_MS
        )
        if written:
            await self._store.sets.add(_UNFINISHED, _entry_of(job).member)
        else:
            await self.storage.erase(inputs)
            await self.ensure_queued(job_id, tenant)

    async def ensure_queued(self, job_id: str, tenant: Tenant) -> None:
        """For a submission that is sent again: the first may have been cut off before it joined the queue."""
        job, _ = await self.read(job_id, tenant)
        if not (job.has_ended or _entry_of(job) in await self.unfinished()):
            await self._store.sets.add(_UNFINISHED, _entry_of(job).member)

    async def read(self, job_id: str, tenant: Tenant | None = None) -> tuple[Job, Stored]:
        try:
            stored = await self._store.records.read(_name(job_id))
        except SessionNotFoundError:
            raise _no_such_job() from None
        fields = json.loads(stored.record)
        if tenant and fields["tenant"] != tenant.name:
            raise _no_such_job()
        if fields["format_version"] > FORMAT_VERSION:
            raise from_later_release()
        return Job.from_json(stored.record), stored

    async def describe(self, job_id: str, tenant: Tenant) -> bytes:
        """A `JobInfo` as JSON. An hour's summary is put into it as it is, without being parsed."""
        job, stored = await self.read(job_id, tenant)
        expires_at = expiry_of(stored) if job.has_ended else None
        info = JobInfo(
            job.id,
            job.status,
            job.progress,
            sum(job.part_frames),
            job.options.metadata,
            expires_at,
            error=job.error,
        )
        fields = info.to_dict()
        del fields["summary"]
        summary = None
        if job.has_ended:
            with suppress(SessionNotFoundError):
                (summary,) = await self._store.records.fields(_name(job_id), [_SUMMARY])
        text = zstandard.decompress(summary) if summary else b"null"
        return b'%s,"summary":%s}' % (json.dumps(fields, separators=(",", ":")).encode()[:-1], text)

    async def open_frames(self, job_id: str, tenant: Tenant) -> Job:
        job, _ = await self.read(job_id, tenant)
        if job.storage != self.storage.id and job.part_frames:
            raise OverloadedError(
                "Another server has this job's results. Try again; to share them, set MIEN_STORAGE_URL."
            )
        return job

    async def frames(self, job: Job, after: int) -> AsyncIterator[list[bytes]]:
        """The results as JSON, a part at a time."""
        for index, count in enumerate(job.part_frames):
            if after < count:
                try:
                    part = await self.storage.get(job.part_path(index))
                except FileNotFoundError:
                    raise _no_such_job() from None
                yield zstandard.decompress(part).splitlines()[max(after, 0) :]
            after -= count

    async def update(self, job_id: str, change: Callable[[Job], None]) -> Job:
        """`change` is redone on each newer version until it is written, unless it raises."""
        return await self._write(job_id, change, None)

    async def end(
        self,
        job_id: str,
        change: Callable[[Job], None],
        summary: VideoSummary | None,
        error: MienError | None,
    ) -> None:
        def close(job: Job) -> None:
            change(job)
            job.status, job.progress = ("failed", job.progress) if error else ("done", 1.0)
            job.error, job.checkpoint = JobError(error.code, str(error)) if error else None, None

        job = await self._write(job_id, close, zstandard.compress(summary.to_json()) if summary else b"")
        self._metrics.jobs_ended.labels(job.status, job.tenant).inc()
        await self.tidy_up(_entry_of(job), job.kept_s)

    async def tidy_up(self, entry: Entry, kept_s: float) -> None:
        """After a job's end. It leaves the queue last, so a worker that dies here is followed by another."""
        await self._store.sets.add(_with_files_in(entry.storage), entry.id, 1000 * kept_s)
        if entry.storage == self.storage.id:
            for folder in ("input", "checkpoints"):
                await self.storage.erase(f"{folder_of(entry.id)}/{folder}")
        await self._store.sets.remove(_UNFINISHED, entry.member)

    async def delete(self, job_id: str, tenant: Tenant) -> None:
        """A worker that is running it notices within a second, and erases what it wrote meanwhile."""
        job, _ = await self.read(job_id, tenant)
        with suppress(SessionNotFoundError):
            await self._store.records.delete(_name(job_id))
        await self._store.sets.remove(_UNFINISHED, _entry_of(job).member)
        if job.storage == self.storage.id:
            await self.storage.erase(folder_of(job_id))
        await self._store.sets.add(_with_files_in(job.storage), job_id)

    async def unfinished(self) -> list[Entry]:
        """Oldest first."""
        return [
            Entry(*member.split(" "))
            for member, _ in await self._store.sets.after(_UNFINISHED, 0, _MOST_READ)
        ]

    async def sweep(self) -> None:
        """Erases the files of jobs that have expired, and fails the jobs whose only server has gone."""
        sets = self._store.sets
        await self._show_life()
        dead, claimed_ms = await sets.claim_due(_SERVERS, self._lease_ms, 10)
        for storage in dead:
            for entry in await self.unfinished():
                if entry.storage == storage:
                    await self._fail_for_lack_of_server(entry)
            # It may only be cut off, and so is told of its files for as long as their jobs last.
            await self._sweep_files(storage)
            has_files = await sets.count(_with_files_in(storage))
            await sets.settle(_SERVERS, storage, claimed_ms, self._death_ms if has_files else None)
        await self._sweep_files(self.storage.id)

    async def close(self) -> None:
        """Without Redis the records end with this process, and nobody would ever erase their files."""
        if self._settings.storage_url and not self._settings.redis_url:
            with suppress(StoreUnavailableError):
                for job_id, _ in await self._store.sets.after(self._files, 0, _MOST_READ):
                    await self.storage.erase(folder_of(job_id))
        self.storage.close()

    async def _sweep_files(self, storage: str) -> None:
        sets, files = self._store.sets, _with_files_in(storage)
        due, claimed_ms = await sets.claim_due(files, self._lease_ms, 100)
        for job_id in due:
            left_ms = await self._store.records.time_left_ms(_name(job_id))
            if left_ms is None and storage == self.storage.id:
                await self.storage.erase(folder_of(job_id))
            await sets.settle(files, job_id, claimed_ms, left_ms)

    async def _write(self, job_id: str, change: Callable[[Job], None], summary: bytes | None) -> Job:
        """With a `summary`, even an empty one, this is the job's last write."""
        name = _name(job_id)
        while True:
            job, stored = await self.read(job_id)
            change(job)
            tenant, attached, ttl_ms = self.tenants.get(job.tenant), Attachments(), _UNFINISHED_TTL_MS
            if summary is not None:
                attached, ttl_ms = Attachments({_SUMMARY: summary}), math.ceil(1000 * job.kept_s)
                if tenant and tenant.webhook_url:
                    attached = attached._replace(messages=[_message_of_end(job, stored)])
                    await self._webhooks.expect(name, tenant)
            try:
                written, _ = await self._store.records.write(
                    name, stored, job.to_json(), b"", ttl_ms, attached
                )
            except SessionNotFoundError:
                raise _no_such_job() from None
            if written:
                if tenant and attached.messages:
                    self._webhooks.send(name, tenant)
                return job

    async def _checked_source(self, tenant: Tenant, name: str) -> str:
        path = path_of_source(tenant.name, name)
        try:
            check_bytes(await self.storage.size_of_source(path), self._settings.max_video_bytes, "video")
        except FileNotFoundError:
            raise InvalidRequestError("source: there is no such video in your part of the storage.") from None
        return path

    async def _show_life(self) -> None:
        if self.storage.id != SHARED:
            await self._store.sets.add(_SERVERS, self.storage.id, self._death_ms)

    async def _fail_for_lack_of_server(self, entry: Entry) -> None:
        def lose_results(job: Job) -> None:
            if job.has_ended:
                raise _no_such_job()
            job.part_frames = []

        error = JobFailedError(
            "The one server that had this job's video has stopped. Submit it again; "
            "for jobs to outlive their server, set MIEN_STORAGE_URL."
        )
        with suppress(JobNotFoundError):
            await self.end(entry.id, lose_results, None, error)
        await self._store.sets.remove(_UNFINISHED, entry.member)


def _message_of_end(job: Job, stored: Stored) -> bytes:
    body = {
        "type": f"job_{job.status}",
        "job_id": job.id,
        "status": job.status,
        "metadata": job.options.metadata,
        "error": job.error and job.error.to_dict(),
    }
    return message_of(body, stored.write_id, stored.now_ms)


def _entry_of(job: Job) -> Entry:
    return Entry(job.id, job.tenant, job.storage)


def _with_files_in(storage: str) -> str:
    """The set of the jobs that may have files there, by when each was last known to expire."""
    return f"jobs:files:{storage}"


def _name(job_id: str) -> str:
    return f"job:{job_id}"


def _no_such_job() -> JobNotFoundError:
    return JobNotFoundError("There is no such job; its results may have expired.")
