"""Plays uploaded videos on one thread, in turns of equal time and within the memory budget."""

import asyncio
import io
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from functools import partial
from time import perf_counter
from typing import TYPE_CHECKING, BinaryIO, Protocol

from mien.core.model import Model
from mien.core.pipeline.still import check_takes_baseline, observe_resting_face
from mien.core.results import FrameResult
from mien.core.temporal.baseline import RestingFace
from mien.errors import InvalidImageError, InvalidVideoError, MienError, TooLargeError, check_bytes
from mien.media.analysis import RestAnalysis
from mien.media.kinds import kind_of
from mien.media.memory import reporting_lack_of_memory
from mien.serving.admission.callers import Caller
from mien.serving.admission.limits import Limits
from mien.serving.admission.memory import Budget, return_freed_memory
from mien.serving.admission.observer import PATIENCE_S, Observer
from mien.serving.settings import Settings

if TYPE_CHECKING:
    from mien.media.video import Video

_TURN_S = 0.05
_SHARE_OF_LARGE_VIDEOS = 0.75
"""A video keeps its memory for minutes. The rest of the budget stays open to photos and small clips."""
_SMALL_VIDEO_BYTES = 64_000_000
"""Up to 720p."""


class Analysis(Protocol):
    def steps(self) -> Iterator[FrameResult | None]: ...


class Player:
    def __init__(self, settings: Settings, memory: Budget, observer: Observer, limits: Limits) -> None:
        self.settings, self.memory, self._observer, self._limits = settings, memory, observer, limits
        self.large_videos = Budget(int(memory.limit * _SHARE_OF_LARGE_VIDEOS), settings.max_videos)
        self.thread = ThreadPoolExecutor(1, "video", initializer=observer.priority.yield_on_this_thread)

    async def run[Result](self, work: Callable[[], Result]) -> Result:
        try:
            with reporting_lack_of_memory:
                return await asyncio.get_running_loop().run_in_executor(self.thread, work)
        except MienError as error:
            raise _bare(error) from None

    async def read_baseline(self, model: Model, file: BinaryIO, caller: Caller) -> RestingFace:
        """From a picture or a short video of the person at rest."""
        check_takes_baseline(model)
        try:
            if await self.run(partial(kind_of, file)) == "video":
                with closing(Playback(self, file, partial(RestAnalysis, model))) as playback:
                    await playback.open()
                    while not playback.is_finished:
                        await playback.next_turn()
                    return playback.analysis.summary()
            check_bytes(size := file.seek(0, io.SEEK_END), self.settings.max_image_bytes, "image")
            with self._limits.buffer(caller, size):
                file.seek(0)
                image = await self.run(file.read)
                return await self._observer.look_at_upload(
                    caller.lane, image, partial(observe_resting_face, model)
                )
        except (InvalidImageError, InvalidVideoError, TooLargeError) as error:
            raise type(error)(f"baseline: {error}") from None

    def close(self) -> None:
        self.thread.shutdown(cancel_futures=True)


class Playback[Played: Analysis]:
    """One video. It is opened, stepped and closed on the player's thread alone."""

    def __init__(self, player: Player, file: BinaryIO, analyse: Callable[[Video], Played]) -> None:
        self._player, self._file, self._analyse = player, file, analyse
        self._shares = ExitStack()
        self._memory = self._shares.enter_context(player.memory.share(is_lasting=True))
        self._among_large = self._shares.enter_context(player.large_videos.share(is_lasting=True))
        self._playing: tuple[Video, Played, Iterator[FrameResult | None]] | None = None
        self._needed_bytes, self.is_finished = 0, False
        self._fault: MienError | None = None

    async def open(self) -> None:
        await self._player.run(self._open)

    async def next_turn(self, until: Callable[[], bool] = bool) -> list[bytes]:
        """The JSON of each frame that was analysed in it. With sparse sampling there may be none.

        It ends between two frames: early, if `until` says so.
        """
        if self._fault:
            raise self._fault
        # At first a video can wait as long as others play. Later, two could be waiting for each other.
        patience_s = PATIENCE_S if self._memory.amount else None
        if self._needed_bytes > _SMALL_VIDEO_BYTES:
            await self._among_large.grow_to(self._needed_bytes, patience_s)
        await self._memory.grow_to(self._needed_bytes, patience_s)
        return await self._player.run(partial(self._take_turn, until))

    @property
    def analysis(self) -> Played:
        assert self._playing
        return self._playing[1]

    def close(self) -> None:
        """The thread may be in mid-frame when a client goes away, so the memory is given back after it."""
        closed = asyncio.get_running_loop().run_in_executor(self._player.thread, self._close)
        closed.add_done_callback(lambda _: self._shares.close())

    def _open(self) -> None:
        # FFmpeg's libraries take 15 MB, which a worker that only serves live frames need not spend.
        from mien.media.video import MAX_PIXELS, Video, VideoLimits

        settings = self._player.settings
        limits = VideoLimits(
            pixels=min(settings.max_pixels, MAX_PIXELS),
            seconds=settings.max_video_seconds,
            frames=settings.max_video_frames,
            memory_bytes=self._player.large_videos.limit,
        )
        video = Video(self._file, limits)
        analysis = self._analyse(video)
        self._playing, self._needed_bytes = (video, analysis, analysis.steps()), video.memory_bytes

    def _take_turn(self, until: Callable[[], bool]) -> list[bytes]:
        assert self._playing
        (video, _, steps), results, ends_s = self._playing, [], perf_counter() + _TURN_S
        try:
            for result in steps:
                if result:
                    results.append(result.to_json())
                    continue
                self._needed_bytes = video.memory_bytes
                if perf_counter() > ends_s or self._needed_bytes > self._memory.amount or until():
                    return results
        except MienError as error:
            if not results:
                raise
            # The frames before the fault keep their results, and the next turn reports it.
            self._fault = _bare(error)
        else:
            self.is_finished = True
        return results

    def _close(self) -> None:
        if self._playing:
            self._playing[0].close()
        self._playing = None
        if self._needed_bytes > _SMALL_VIDEO_BYTES:
            return_freed_memory()


def _bare(error: MienError) -> MienError:
    """Its traceback would keep the decoder, and all its frames, after their memory is given back."""
    error.__cause__ = error.__context__ = None
    return error.with_traceback(None)
