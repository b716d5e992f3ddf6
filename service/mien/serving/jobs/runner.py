"""Works on one job: from its checkpoint, until it ends or has to give way."""

import hashlib
import pickle
import secrets
import tempfile
from collections.abc import Awaitable, Callable
from contextlib import ExitStack, closing, suppress
from importlib.metadata import version
from time import monotonic
from typing import TYPE_CHECKING, BinaryIO

import zstandard

from mien.core.catalog import Catalog
from mien.errors import (
    InvalidRequestError,
    JobFailedError,
    JobNotFoundError,
    MienError,
    OverloadedError,
    StoreUnavailableError,
    check_bytes,
    is_out_of_room,
)
from mien.media.analysis import Progress, VideoAnalysis
from mien.serving.admission.callers import Caller
from mien.serving.admission.playback import Playback, Player
from mien.serving.jobs.service import Checkpoint, Entry, Job, Jobs
from mien.serving.jobs.storage import folder_of
from mien.serving.usage import UsageMeter

if TYPE_CHECKING:
    from mien.media.video import Video

_CHECKPOINT_EVERY_S = 25
"""Of the video. It is the most that a worker's death can cost."""
_LARGEST_PART_BYTES = 2**23
"""A crowd's results would otherwise fill the memory between two checkpoints."""
_REPORT_EVERY_S = 0.5
_MOST_DEATHS = 4
"""A job outlives the odd worker that dies for other reasons, and does not go on to kill the whole fleet."""
_SHORTEST_RUN_S, _RUN_PER_START = 5.0, 10
"""A job gives way no sooner than this, nor before it has run ten times as long as it took to get going."""

MustGiveWay = Callable[[], Awaitable[bool]]


class _TakenOverError(Exception):
    """Another worker has the job now, or has ended it."""


class JobRunner:
    def __init__(self, jobs: Jobs, catalog: Catalog, player: Player, usage: UsageMeter) -> None:
        self.jobs, self.catalog, self.player, self.usage = jobs, catalog, player, usage
        self.is_stopping = False

    async def run(self, entry: Entry, must_give_way: MustGiveWay) -> None:
        """A job that is still unfinished when this returns is queued again."""
        try:
            job, _ = await self.jobs.read(entry.id)
            if job.has_ended:
                await self.jobs.tidy_up(entry, job.kept_s)
            elif not self.is_stopping and job.tenant in self.jobs.tenants:
                with suppress(_TakenOverError), ExitStack() as resources:
                    await _Run(self, job, resources).work(must_give_way)
        except JobNotFoundError:
            await self.jobs.storage.erase(folder_of(entry.id))
            await self.jobs.tidy_up(entry, 0)


class _Run:
    def __init__(self, runner: JobRunner, job: Job, resources: ExitStack) -> None:
        self._runner, self._jobs, self._storage = runner, runner.jobs, runner.jobs.storage
        self._job, self._resources, self._id = job, resources, secrets.token_hex(8)
        self._playback: Playback[VideoAnalysis] | None = None
        self._video: Video | None = None
        self._made_by = ""
        self._results: list[bytes] = []
        self._part_frames: list[int] = []

    async def work(self, must_give_way: MustGiveWay) -> None:
        self._job = await self._jobs.update(self._job.id, self._take)
        try:
            try:
                if self._job.deaths >= _MOST_DEATHS:
                    raise JobFailedError(
                        f"{_MOST_DEATHS} workers died with this video. Export it again, or smaller."
                    )
                is_done, error = await self._play(must_give_way), None
            except OverloadedError, StoreUnavailableError, JobNotFoundError:
                raise
            except MienError as refusal:
                is_done, error = True, refusal
            await (self._end(error) if is_done else self._release())
        except (OverloadedError, StoreUnavailableError, OSError) as fault:
            if isinstance(fault, OSError) and not is_out_of_room(fault):
                raise
            # No fault of the video's, so it must not count as a death.
            await self._release()

    def _take(self, job: Job) -> None:
        if job.has_ended:
            raise _TakenOverError
        job.deaths += job.status == "running"
        job.status, job.run = "running", self._id

    async def _update(self, change: Callable[[Job], None]) -> None:
        self._count(await self._jobs.update(self._job.id, self._if_still_mine(change)))

    def _count(self, written: Job) -> None:
        self._runner.usage.count_video(written.tenant, written.counted_s - self._job.counted_s)
        self._job = written

    def _if_still_mine(self, change: Callable[[Job], None]) -> Callable[[Job], None]:
        def checked(job: Job) -> None:
            if job.run != self._id or job.has_ended:
                raise _TakenOverError
            change(job)

        return checked

    async def _release(self) -> None:
        await self._update(lambda job: setattr(job, "status", "queued"))

    async def _play(self, must_give_way: MustGiveWay) -> bool:
        """False if it stopped at a checkpoint before the end."""
        began_s = reported_s = monotonic()
        playback = self._playback = await self._open()
        progress, free_at_s = playback.analysis.progress, None
        saved_frames, due_s = progress.read.count, progress.read.seconds + _CHECKPOINT_EVERY_S
        while not playback.is_finished:
            results = await playback.next_turn(until=lambda due_s=due_s: progress.read.seconds >= due_s)  # type: ignore[misc]
            self._results += results
            self._runner.usage.count_frames(self._job.tenant, "video", len(results))
            if playback.is_finished:
                break
            has_news = progress.read.count > saved_frames
            if free_at_s is None and has_news:
                free_at_s = began_s + max(_SHORTEST_RUN_S, _RUN_PER_START * (monotonic() - began_s))
            must_stop = self._runner.is_stopping
            if monotonic() - reported_s > _REPORT_EVERY_S:
                await self._update(self._note_progress)
                reported_s = monotonic()
                must_stop = must_stop or (reported_s > (free_at_s or reported_s) and await must_give_way())
            is_due = progress.read.seconds >= due_s or sum(map(len, self._results)) > _LARGEST_PART_BYTES
            if has_news and (is_due or must_stop):
                await self._save(progress)
                saved_frames, due_s = progress.read.count, progress.read.seconds + _CHECKPOINT_EVERY_S
            if must_stop:
                return False
        return True

    async def _open(self) -> Playback[VideoAnalysis]:
        job, player = self._job, self._runner.player
        model = self._runner.catalog.get(job.options.model)
        options = job.options.of_analysis()
        self._made_by = f"{version('mien')} {model.version}"
        progress, rest = await self._load_checkpoint(), None
        self._part_frames = list(job.part_frames) if progress else []
        if job.baseline and not progress:
            caller = Caller(self._jobs.tenants[job.tenant], "jobs")
            rest = await player.read_baseline(model, await self._download(job.baseline), caller)
        file = await self._download(job.video)

        def analyse(video: Video) -> VideoAnalysis:
            self._video = video
            resumed = (progress, video.frames_after(progress.read)) if progress else None
            return VideoAnalysis(model, video, options, rest, resumed)

        playback = Playback(player, file, analyse)
        await self._resources.enter_context(closing(playback)).open()
        return playback

    async def _download(self, path: str) -> BinaryIO:
        file = self._resources.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        try:
            check_bytes(await self._storage.size(path), self._runner.player.settings.max_video_bytes, "video")
            await self._storage.download(path, file)
        except FileNotFoundError:
            raise InvalidRequestError("The video is no longer in the storage.") from None
        return file

    async def _load_checkpoint(self) -> Progress | None:
        """None begins the job afresh, so that all its results come from one release and one model."""
        checkpoint = self._job.checkpoint
        if checkpoint is None or checkpoint.made_by != self._made_by:
            return None
        try:
            content = await self._storage.get(checkpoint.path)
        except FileNotFoundError:
            return None
        if hashlib.sha256(content).hexdigest() != checkpoint.sha256:
            return None
        progress: Progress = await self._runner.player.run(lambda: pickle.loads(content))
        return progress

    async def _save(self, progress: Progress) -> None:
        """The record is written last, so a death before that leaves the earlier checkpoint whole."""
        await self._save_results()
        content = await self._runner.player.run(self._pickled_progress)
        path = f"{folder_of(self._job.id)}/checkpoints/{self._id}-{progress.read.count}"
        await self._storage.put(path, content)
        earlier = self._job.checkpoint
        checkpoint = Checkpoint(path, hashlib.sha256(content).hexdigest(), self._made_by)

        def advance(job: Job) -> None:
            self._note_progress(job)
            job.checkpoint, job.part_frames = checkpoint, self._part_frames

        await self._update(advance)
        if earlier:
            await self._storage.delete(earlier.path)

    def _pickled_progress(self) -> bytes:
        assert self._playback and self._video
        analysis = self._playback.analysis
        analysis.progress.read.checksum = self._video.checksum(analysis.last_frame)
        return pickle.dumps(analysis.progress)

    async def _save_results(self) -> None:
        if results := self._results:
            part = await self._runner.player.run(lambda: zstandard.compress(b"\n".join(results), 1))
            # A worker that was only paused must not write over its successor's part.
            await self._update(lambda _: None)
            await self._storage.put(self._job.part_path(len(self._part_frames)), part)
            self._part_frames, self._results = [*self._part_frames, len(results)], []

    def _note_progress(self, job: Job) -> None:
        """Neither the share nor the usage goes back when frames are repeated."""
        if self._playback:
            analysis = self._playback.analysis
            seconds, duration_s = analysis.progress.read.seconds, analysis.video.duration_s
            job.counted_s = max(job.counted_s, seconds)
            job.progress = max(job.progress, min(round(seconds / duration_s, 3), 0.99) if duration_s else 0)

    async def _end(self, error: MienError | None) -> None:
        await self._save_results()
        summary = (
            await self._runner.player.run(self._playback.analysis.summary)
            if self._playback and self._part_frames
            else None
        )

        def close(job: Job) -> None:
            job.part_frames = self._part_frames if self._playback else job.part_frames

        await self._update(self._note_progress)
        await self._jobs.end(self._job.id, self._if_still_mine(close), summary, error)
