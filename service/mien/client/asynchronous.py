"""The asyncio client."""

import asyncio
import base64
import json
import random
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from typing import Any, Self

import httpx
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import WebSocketException

from mien import routes
from mien.client.video import AsyncVideoAnalysis
from mien.client.wire import as_query, baseline_part, chunks_of, content_of, error_from
from mien.core.arrays import Grey
from mien.core.gestures.definitions import Gesture
from mien.core.gestures.lesson import PARTS, LessonArguments, naming, part_of
from mien.core.options import (
    FrameRegion,
    SessionChoices,
    SessionInfo,
    Stamp,
    VideoArguments,
    checked,
    keywords_of,
    source_and_keywords_of,
)
from mien.core.pipeline.sheets import pack
from mien.core.results import BaselineResult, FrameResult, ModelInfo, ModelList, SessionSummary, VideoResult
from mien.errors import OverloadedError, StoreUnavailableError, UnreachableError, WholeFrameNeededError
from mien.media.pixels import ColorOrder
from mien.media.sources import ImageSource, VideoSource, grey_pixels, image_bytes, is_pixels, open_binary

DEFAULT_URL = "http://127.0.0.1:8000"
PATIENCE_S, JPEG_QUALITY = 30, 95
_BEST_JPEG = 100
_REPLY_TIMEOUT_S = 10
_VIDEO_SILENCE_S = 600
"""A low `sample_fps` on a busy server leaves minutes between two results."""
_BUSY = (OverloadedError, StoreUnavailableError)


class AsyncClient:
    def __init__(
        self,
        url: str = DEFAULT_URL,
        *,
        api_key: str | None = None,
        model: str = "default",
        patience_s: float = PATIENCE_S,
        jpeg_quality: int | None = JPEG_QUALITY,
        regions: bool = True,
    ) -> None:
        """`patience_s` is how long to keep trying through a lost connection or a busy server.
        Pixel arrays travel as JPEG of `jpeg_quality`, or with None whole and uncompressed.
        With `regions`, a session sends only those parts of an array that the server asks for."""
        self.url, self.model, self.patience_s, self.jpeg_quality = (
            url.rstrip("/"),
            model,
            patience_s,
            jpeg_quality,
        )
        self.regions = regions and jpeg_quality is not None
        self.headers = {"Authorization": f"Bearer {api_key}"} if api_key else {}
        self._http = httpx.AsyncClient(
            base_url=self.url, headers=self.headers, timeout=httpx.Timeout(60, connect=5)
        )
        self._sessions: set[AsyncSession] = set()
        self._has_answered = False

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        for session in list(self._sessions):
            await session.close()
        await self._http.aclose()

    async def models(self) -> list[ModelInfo]:
        return ModelList.from_json(await self._request("GET", routes.MODELS)).models

    async def image(
        self,
        image: ImageSource,
        *,
        color: ColorOrder | None = None,
        cropped: bool = False,
        max_faces: int | None = None,
        area: str | None = None,
        actions: bool = True,
        points: bool = False,
        baseline_from: ImageSource | None = None,
    ) -> FrameResult:
        choices = {
            "cropped": cropped,
            "max_faces": max_faces,
            "area": area,
            "actions": actions,
            "points": points,
        }
        query, content = (
            as_query({"model": self.model, **choices}),
            image_bytes(image, color, self.jpeg_quality),
        )
        with baseline_part(baseline_from, color, self.jpeg_quality) as form:
            body = {"files": form | {"file": ("image", content)}} if form else {"content": content}
            return FrameResult.from_json(await self._request("POST", routes.IMAGES, params=query, **body))

    @source_and_keywords_of(VideoArguments)
    async def video(self, video: VideoSource, **options: Any) -> VideoResult:
        async with self._open_video(video, options) as analysis:
            frames = [frame async for frame in analysis]
            return VideoResult(**analysis.summary().fields(), frames=frames)

    @source_and_keywords_of(VideoArguments)
    def open_video(
        self, video: VideoSource, **options: Any
    ) -> AbstractAsyncContextManager[AsyncVideoAnalysis]:
        """For long videos: gives each frame's result as it comes, and keeps none."""
        return self._open_video(video, options)

    @keywords_of(SessionChoices)
    async def session(self, **options: Any) -> AsyncSession:
        choices = checked(SessionChoices, options).model_dump(mode="json", exclude_unset=True)
        reply = await self._request("POST", routes.SESSIONS, json={"model": self.model, **choices})
        info = SessionInfo.model_validate_json(reply)
        return AsyncSession(self, info.id, token=info.token)

    async def resume(self, session_id: str) -> AsyncSession:
        """Carry on with a session that was begun elsewhere."""
        session = AsyncSession(self, session_id)
        await session.catch_up()
        return session

    async def teach_gesture(
        self,
        name: str,
        rest: Iterable[ImageSource],
        examples: Iterable[ImageSource],
        others: Iterable[ImageSource] = (),
        *,
        color: ColorOrder | None = None,
    ) -> Gesture:
        """As `Analyzer.teach_gesture`. Pixels always go as JPEG, so that all fit one image's limit."""
        lesson = LessonArguments.of(name, rest=rest, examples=examples, others=others)
        parts: dict[str, list[str]] = {part: [] for part in PARTS}
        for place, picture in lesson.pictures().items():
            with naming(place):
                content = image_bytes(picture, color, self.jpeg_quality or _BEST_JPEG)
            parts[part_of(place)].append(base64.b64encode(content).decode())
        gesture: Gesture = json.loads(
            await self._request("POST", routes.GESTURES, json={"name": name, **parts})
        )
        return gesture

    @asynccontextmanager
    async def _open_video(
        self, video: VideoSource, options: dict[str, Any]
    ) -> AsyncIterator[AsyncVideoAnalysis]:
        query = as_query(checked(VideoArguments, options).model_dump(mode="json", exclude_unset=True))
        with (
            open_binary(video) as file,
            baseline_part(options.get("baseline_from"), None, self.jpeg_quality) as form,
        ):

            async def upload() -> httpx.Response:
                request = self._http.build_request(
                    "POST",
                    routes.VIDEOS,
                    params=query | {"model": self.model},
                    headers={"Accept": "application/x-ndjson"},
                    content=None if form else chunks_of(file),
                    files=form | {"file": ("video", file)} if form else None,
                    timeout=httpx.Timeout(60, connect=5, read=_VIDEO_SILENCE_S),
                )
                return await self._http.send(request, stream=True)

            analysis = AsyncVideoAnalysis(upload, self._persist)
            try:
                yield analysis
            finally:
                await analysis.close()

    async def _request(self, method: str, path: str, **arguments: Any) -> bytes:
        async def attempt() -> bytes:
            return content_of(await self._http.request(method, path, **arguments))

        return await self._persist(attempt)

    async def _persist[Reply](self, attempt: Callable[[], Awaitable[Reply]]) -> Reply:
        """Repeat `attempt` through faults that pass, waiting longer each time."""
        pause_s, deadline = 0.05, None
        while True:
            try:
                reply = await attempt()
            except (*_BUSY, httpx.HTTPError, WebSocketException, OSError) as fault:
                deadline = deadline or time.monotonic() + self.patience_s
                if not self._may_pass(fault) or time.monotonic() + pause_s > deadline:
                    if isinstance(fault, _BUSY):
                        raise
                    raise UnreachableError(f"No mien server answers at {self.url}: {fault!r}") from fault
            else:
                self._has_answered = True
                return reply
            await asyncio.sleep(pause_s * random.uniform(0.5, 1))
            pause_s = min(2 * pause_s, 2)

    def _may_pass(self, fault: Exception) -> bool:
        if isinstance(fault, httpx.HTTPStatusError):
            return fault.response.status_code in (502, 503, 504)
        # Silence from the start is more likely a wrong address than a restart.
        return isinstance(fault, _BUSY) or self._has_answered


class AsyncSession:
    """Streams frames over a WebSocket. Each is numbered and resent until answered, so it counts once."""

    def __init__(self, client: AsyncClient, session_id: str, *, token: str | None = None) -> None:
        self.id, self.token = session_id, token
        self._client = client
        self._socket: ClientConnection | None = None
        self._one_at_a_time = asyncio.Lock()
        self._next_seq = 0
        self._next_regions: list[FrameRegion] = []

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def frame(
        self, image: ImageSource, *, color: ColorOrder | None = None, timestamp_ms: float | None = None
    ) -> FrameResult:
        """Without `timestamp_ms`, the server times the frame by `fps`, or else as it arrives."""
        quality, in_regions = self._client.jpeg_quality, self._client.regions and is_pixels(image)
        # A copy, for a camera may fill the caller's array again before the frame has to be sent whole.
        taken = grey_pixels(image, color).copy() if in_regions else image_bytes(image, color, quality)
        async with self._one_at_a_time:
            stamp = checked(Stamp, {"seq": self._next_seq, "timestamp_ms": timestamp_ms})
            # Spent even if this call fails: the frame may be in, and its number must not pass for the next.
            self._next_seq += 1
            return await (
                self._send(stamp, taken) if isinstance(taken, bytes) else self._send_regions(stamp, taken)
            )

    async def set_baseline(self, image: ImageSource, *, color: ColorOrder | None = None) -> BaselineResult:
        content = image_bytes(image, color, self._client.jpeg_quality)
        return BaselineResult.from_json(
            await self._client._request("POST", routes.BASELINE.format(id=self.id), content=content)
        )

    async def forget_baseline(self, face_id: int | None = None) -> None:
        """Forget every baseline that was given, or only this face's."""
        query = {} if face_id is None else {"face_id": face_id}
        await self._client._request("DELETE", routes.BASELINE.format(id=self.id), params=query)

    async def summary(self) -> SessionSummary:
        return SessionSummary.from_json(await self._client._request("GET", routes.SESSION.format(id=self.id)))

    async def catch_up(self) -> None:
        """Continue from wherever the server has got to, after another writer has sent frames."""
        summary = await self.summary()
        self._next_seq = 0 if summary.last_seq is None else summary.last_seq + 1

    async def delete(self) -> None:
        await self.close()
        await self._client._request("DELETE", routes.SESSION.format(id=self.id))

    async def close(self) -> None:
        """Close the stream. The session stays on the server until it expires or is deleted."""
        socket, self._socket = self._socket, None
        self._client._sessions.discard(self)
        if socket:
            await socket.close()

    async def _send_regions(self, stamp: Stamp, picture: Grey) -> FrameResult:
        regions, self._next_regions = self._next_regions, []
        result = None
        if regions and picture.shape == (regions[-1].height, regions[-1].width):
            with suppress(WholeFrameNeededError):
                result = await self._send_pixels(stamp, pack(picture, regions), regions)
        result = result or await self._send_pixels(stamp, picture, [])
        self._next_regions = result.next_regions or []
        return result

    async def _send_pixels(self, stamp: Stamp, pixels: Grey, regions: list[FrameRegion]) -> FrameResult:
        content = image_bytes(pixels, None, self._client.jpeg_quality)
        return await self._send(stamp.model_copy(update={"regions": regions}), content)

    async def _send(self, stamp: Stamp, image: bytes) -> FrameResult:
        message = b"\n".join((stamp.model_dump_json(exclude_none=True).encode(), image))
        return await self._client._persist(lambda: self._exchange(message))

    async def _exchange(self, message: bytes) -> FrameResult:
        socket, self._socket = self._socket or await self._connect(), None
        try:
            async with asyncio.timeout(_REPLY_TIMEOUT_S + len(message) / 100_000):
                # A server that refuses the stream closes it at once, and its reason is still there to read.
                with suppress(WebSocketException):
                    await socket.send(message)
                reply = await socket.recv(decode=False)
        except BaseException:
            # A reply that came later on this socket would be taken for the next frame's.
            socket.transport.abort()
            raise
        self._socket = socket
        if reply.startswith(b'{"error"'):
            raise error_from(json.loads(reply)["error"])
        return FrameResult.from_json(reply)

    async def _connect(self) -> ClientConnection:
        self._client._sessions.add(self)
        url = f"ws{self._client.url.removeprefix('http')}{routes.STREAM.format(id=self.id)}"
        return await connect(url, additional_headers=self._client.headers, compression=None, open_timeout=5)
