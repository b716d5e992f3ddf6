"""The asyncio client."""

import base64
import json
import secrets
from collections.abc import AsyncIterator, Iterable
from contextlib import AbstractAsyncContextManager, aclosing, asynccontextmanager
from functools import partial
from typing import Any, BinaryIO, Self
from weakref import WeakSet

import httpx

from mien import routes
from mien.client.connection import Connection
from mien.client.jobs import AsyncJob
from mien.client.sessions import AsyncSession
from mien.client.video import AsyncVideoAnalysis
from mien.client.wire import NDJSON, as_query, baseline_part, chunks_of, content_of
from mien.core.gestures.definitions import Gesture
from mien.core.gestures.lesson import PARTS, LessonArguments, naming, part_of
from mien.core.options import (
    JobArguments,
    ServedChoices,
    SessionInfo,
    VideoArguments,
    checked,
    keywords_of,
    source_and_keywords_of,
)
from mien.core.resources import JobInfo, ListedSession, ModelList, SessionPage, Usage
from mien.core.results import FrameResult, ModelInfo, VideoResult
from mien.errors import InvalidRequestError
from mien.media.pixels import ColorOrder
from mien.media.sources import ImageSource, VideoSource, image_bytes, open_binary

DEFAULT_URL = "http://127.0.0.1:8000"
PATIENCE_S, JPEG_QUALITY = 30, 95
_BEST_JPEG = 100
_VIDEO_SILENCE_S = 600
"""A low `sample_fps` on a busy server leaves minutes between two results."""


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
        self._connection = Connection(url, api_key, patience_s)
        self.url, self.model, self.jpeg_quality = self._connection.url, model, jpeg_quality
        self.regions = regions and jpeg_quality is not None
        self._sessions = WeakSet[AsyncSession]()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        for session in list(self._sessions):
            await session.close()
        await self._connection.http.aclose()

    async def models(self) -> list[ModelInfo]:
        return ModelList.from_json(await self._connection.request("GET", routes.MODELS)).models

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
            return FrameResult.from_json(
                await self._connection.request("POST", routes.IMAGES, params=query, **body)
            )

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

    @keywords_of(ServedChoices)
    async def session(self, **options: Any) -> AsyncSession:
        choices = checked(ServedChoices, options).model_dump(mode="json", exclude_unset=True)
        reply = await self._connection.request("POST", routes.SESSIONS, json={"model": self.model, **choices})
        info = SessionInfo.model_validate_json(reply)
        return self._session(info.id, info.token)

    async def resume(self, session_id: str) -> AsyncSession:
        """Carry on with a session that was begun elsewhere."""
        session = self._session(session_id)
        await session.catch_up()
        return session

    async def sessions(self) -> list[ListedSession]:
        """All of this key's tenant, oldest first."""
        sessions, after = list[ListedSession](), "0"
        while after:
            page = SessionPage.from_json(
                await self._connection.request("GET", routes.SESSIONS, params={"after": after})
            )
            sessions, after = sessions + page.sessions, page.next or ""
        return sessions

    async def usage(self) -> Usage:
        return Usage.from_json(await self._connection.request("GET", routes.USAGE))

    async def submit_job(self, video: VideoSource | None = None, **options: Any) -> AsyncJob:
        """Has the server analyse a video in its own time: this file, or the `source` in its storage.

        The options are those of `video`, with `metadata` and `idempotency_key`.
        """
        given = checked(JobArguments, options)
        if (video is None) == (given.source is None) or (video is None and given.baseline_from is not None):
            raise InvalidRequestError("Give a video, with or without baseline_from, or else only a source.")
        arguments = {
            "params": as_query(given.model_dump(mode="json", exclude_unset=True)) | {"model": self.model},
            # With a key of its own, an upload whose answer is lost can be sent again.
            "headers": {"Idempotency-Key": given.idempotency_key or secrets.token_hex(16)},
        }
        if video is None:
            reply = await self._connection.request(
                "POST", routes.JOBS, json={"source": given.source}, **arguments
            )
        else:
            with (
                open_binary(video) as file,
                baseline_part(given.baseline_from, None, self.jpeg_quality) as form,
            ):

                async def upload() -> bytes:
                    request = self._video_request(routes.JOBS, file, form, **arguments)
                    return content_of(await self._connection.http.send(request))

                reply = await self._connection.persist(upload)
        return self.job(JobInfo.from_json(reply).id)

    def job(self, job_id: str) -> AsyncJob:
        """One that was submitted earlier, or elsewhere."""
        return AsyncJob(self._connection, job_id)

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
            await self._connection.request("POST", routes.GESTURES, json={"name": name, **parts})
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
            arguments = {"params": query | {"model": self.model}, "headers": {"Accept": NDJSON}}
            upload = partial(self._video_request, routes.VIDEOS, file, form, **arguments)
            analysis = AsyncVideoAnalysis(self._connection, upload)
            async with aclosing(analysis.batches):
                yield analysis

    def _session(self, session_id: str, token: str | None = None) -> AsyncSession:
        session = AsyncSession(self._connection, session_id, token, self.jpeg_quality, regions=self.regions)
        self._sessions.add(session)
        return session

    def _video_request(
        self, route: str, file: BinaryIO, form: dict[str, Any], **arguments: Any
    ) -> httpx.Request:
        return self._connection.http.build_request(
            "POST",
            route,
            content=None if form else chunks_of(file),
            files=form | {"file": ("video", file)} if form else None,
            timeout=httpx.Timeout(60, connect=5, read=_VIDEO_SILENCE_S),
            **arguments,
        )
