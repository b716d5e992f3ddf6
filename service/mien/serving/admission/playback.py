"""Plays uploaded videos on one thread, in turns of equal time and within the memory budget."""

import asyncio
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from time import perf_counter
from typing import TYPE_CHECKING, BinaryIO, Protocol

from mien.core.results import FrameResult
from mien.errors import MienError
from mien.media.memory import reporting_lack_of_memory
from mien.serving.admission.allocator import return_freed_memory
from mien.serving.admission.budget import Budget
from mien.serving.admission.observer import PATIENCE_S
from mien.serving.admission.right_of_way import RightOfWay
from mien.serving.settings import Settings

if TYPE_CHECKING:
    from mien.media.video import Video

_TURN_S = 0.05
_SHARE_OF_LARGE_VIDEOS = 0.75
"""A video keeps its memory for minutes. The rest of the budget stays open to photos and small clips."""
_SMALL_VIDEO_BYTES = 64_000_000
"""Up to 720p."""


class Analysis[Outcome](Protocol):
    def steps(self) -> Iterator[FrameResult | None]: ...

    def summary(self) -> Outcome: ...


class Player:
    def __init__(self, settings: Settings, memory: Budget, right_of_way: RightOfWay) -> None:
        self.settings, self.memory = settings, memory
        self.large_videos = Budget(int(memory.limit * _SHARE_OF_LARGE_VIDEOS), settings.max_videos)
        self.thread = ThreadPoolExecutor(1, "video", initializer=right_of_way.yield_on_this_thread)

    async def run[Result](self, work: Callable[[], Result]) -> Result:
        try:
            with reporting_lack_of_memory:
                return await asyncio.get_running_loop().run_in_executor(self.thread, work)
        except MienError as error:
            # The traceback would keep the decoder, and all its frames, after their memory is given back.
            error.__cause__ = error.__context__ = None
            raise error.with_traceback(None) from None

    def close(self) -> None:
        self.thread.shutdown(cancel_futures=True)


class Playback[Result]:
    """One video. It is opened, stepped and closed on the player's thread alone."""

    def __init__(self, player: Player, file: BinaryIO, analyse: Callable[[Video], Analysis[Result]]) -> None:
        self._player, self._file, self._analyse = player, file, analyse
        self._shares = ExitStack()
        self._memory = self._shares.enter_context(player.memory.share(is_lasting=True))
        self._among_large = self._shares.enter_context(player.large_videos.share(is_lasting=True))
        self._playing: tuple[Video, Analysis[Result], Iterator[FrameResult | None]] | None = None
        self._needed_bytes, self.is_finished = 0, False

    async def open(self) -> None:
        await self._player.run(self._open)

    async def next_turn(self) -> list[bytes]:
        """The JSON of each frame that was analysed in it. With sparse sampling there may be none."""
        # At first a video can wait as long as others play. Later, two could be waiting for each other.
        patience_s = PATIENCE_S if self._memory.amount else None
        if self._needed_bytes > _SMALL_VIDEO_BYTES:
            await self._among_large.grow_to(self._needed_bytes, patience_s)
        await self._memory.grow_to(self._needed_bytes, patience_s)
        return await self._player.run(self._take_turn)

    def summary(self) -> Result:
        assert self._playing
        return self._playing[1].summary()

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

    def _take_turn(self) -> list[bytes]:
        assert self._playing
        (video, _, steps), results, until = self._playing, [], perf_counter() + _TURN_S
        for result in steps:
            if result:
                results.append(result.to_json())
            self._needed_bytes = video.memory_bytes
            if perf_counter() > until or self._needed_bytes > self._memory.amount:
                return results
        self.is_finished = True
        return results

    def _close(self) -> None:
        if self._playing:
            self._playing[0].close()
        self._playing = None
        if self._needed_bytes > _SMALL_VIDEO_BYTES:
            return_freed_memory()
