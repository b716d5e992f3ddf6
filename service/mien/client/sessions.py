"""A session on a server, for the asyncio client."""

import asyncio
import json
import weakref
from collections.abc import AsyncGenerator, AsyncIterable, Iterable
from contextlib import aclosing
from typing import Self

from mien import routes
from mien.client.connection import Connection
from mien.client.stream import FrameStream, Unanswered
from mien.client.wire import CSV, NDJSON, error_from
from mien.core.arrays import Grey
from mien.core.options import MAX_IN_FLIGHT
from mien.core.resources import EventPage, SessionSummary
from mien.core.results import BaselineResult, Event, FrameResult
from mien.errors import InvalidRequestError, OverloadedError, SessionNotFoundError
from mien.media.pixels import ColorOrder
from mien.media.sources import ImageSource, grey_pixels, image_bytes, is_pixels

IN_FLIGHT = 8
"""Enough for 30 frames a second over a round trip of a quarter of a second."""
_FOLLOW_AGAIN_S = 0.25
"""A worker that is stopping ends its streams of events, and would end a new one at once."""
TimedImage = ImageSource | tuple[ImageSource, float | None]
_Taken = tuple[Grey | bytes, float | None]


class AsyncSession:
    """Streams frames over a WebSocket. Each is numbered and resent until answered, so it counts once."""

    def __init__(
        self,
        connection: Connection,
        session_id: str,
        token: str | None,
        jpeg_quality: int | None,
        *,
        regions: bool,
    ) -> None:
        self.id, self.token = session_id, token
        self._connection, self._quality, self._regions = connection, jpeg_quality, regions
        self._stream = FrameStream(connection, session_id, jpeg_quality)
        weakref.finalize(self, self._stream.abandon)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def frame(
        self, image: ImageSource, *, color: ColorOrder | None = None, timestamp_ms: float | None = None
    ) -> FrameResult:
        """Without `timestamp_ms`, the server times the frame by `fps`, or else as it arrives."""
        return await self._stream.result_of(self._stream.add(*self._taken((image, timestamp_ms), color)))

    async def frames(
        self,
        images: Iterable[TimedImage] | AsyncIterable[TimedImage],
        *,
        color: ColorOrder | None = None,
        in_flight: int = IN_FLIGHT,
    ) -> AsyncGenerator[FrameResult]:
        """The results in order, while up to `in_flight` frames are on their way.

        Each item is an image, or an image and its `timestamp_ms`. An ordinary iterable is read on another
        thread, so a camera may keep it waiting.
        """
        if not 1 <= in_flight <= MAX_IN_FLIGHT:
            raise InvalidRequestError(f"in_flight: give a number from 1 to {MAX_IN_FLIGHT}.")
        sent, answered = asyncio.Queue[Unanswered | None](), asyncio.Queue[FrameResult | None]()
        places = asyncio.Semaphore(in_flight)

        async def send_all() -> None:
            try:
                await places.acquire()
                async for taken in self._each_taken(images, color):
                    sent.put_nowait(self._stream.add(*taken))
                    await self._stream.send_waiting()
                    await places.acquire()
            finally:
                sent.put_nowait(None)

        async def receive_all() -> None:
            """Apart from the caller's loop, which may itself wait for these frames, as `finish` does."""
            try:
                while frame := await sent.get():
                    answered.put_nowait(await self._stream.result_of(frame))
            finally:
                sending.cancel()
                while not sent.empty() and (frame := sent.get_nowait()):
                    self._stream.settle(frame)
                answered.put_nowait(None)

        sending, receiving = asyncio.create_task(send_all()), asyncio.create_task(receive_all())
        try:
            while result := await answered.get():
                places.release()
                yield result
            await receiving
            await sending
        except GeneratorExit:
            sending.cancel()
            # What is on its way is waited for, so that a summary that follows is final.
            await asyncio.wait([receiving])
            raise
        finally:
            receiving.cancel()

    async def set_baseline(self, image: ImageSource, *, color: ColorOrder | None = None) -> BaselineResult:
        content = image_bytes(image, color, self._quality)
        return BaselineResult.from_json(await self._request("POST", routes.BASELINE, content=content))

    async def forget_baseline(self, face_id: int | None = None) -> None:
        """Forget every baseline that was given, or only this face's."""
        await self._request("DELETE", routes.BASELINE, params={} if face_id is None else {"face_id": face_id})

    async def summary(self) -> SessionSummary:
        return SessionSummary.from_json(await self._request("GET", routes.SESSION))

    async def finish(self) -> list[Event]:
        """After the frames in flight, end every face and episode, and return the events that say so."""
        await self._stream.settled()
        events = EventPage.from_json(await self._request("POST", routes.FINISH)).events
        self._stream.note_events(events)
        return events

    async def events(self, after: int = 0) -> list[Event]:
        """All that the server has kept, without the first `after`."""
        events: list[Event] = []
        while (
            page := EventPage.from_json(await self._request("GET", routes.EVENTS, params={"after": after}))
        ).events:
            events, after = events + page.events, page.next
        return events

    async def follow(self, after: int = 0) -> AsyncGenerator[Event]:
        """The same, and then each as it happens, until the session is deleted or expires."""
        path, is_error, number = routes.EVENTS.format(id=self.id), False, after
        query = {"after": after}
        while True:
            async with aclosing(self._connection.lines(path, query.copy, "text/event-stream")) as pages:
                async for lines in pages:
                    for field, _, value in (line.partition(b": ") for line in lines):
                        if field == b"id":
                            number = int(value)
                        elif field == b"event":
                            is_error = True
                        elif field == b"data" and not is_error:
                            query["after"] = number
                            yield Event.from_json(value)
                        elif field == b"data":
                            is_error, error = False, error_from(json.loads(value))
                            if isinstance(error, SessionNotFoundError):
                                return
                            if not isinstance(error, OverloadedError):
                                raise error
            await asyncio.sleep(_FOLLOW_AGAIN_S)

    async def results(self) -> list[FrameResult]:
        """Of every frame of a session that has `record`."""
        results: list[FrameResult] = []

        def query() -> dict[str, int]:
            return {"after": len(results)}

        async for lines in self._connection.lines(routes.FRAMES.format(id=self.id), query, NDJSON):
            results += map(FrameResult.from_json, lines)
        return results

    async def table(self) -> str:
        """The same as the frame table, in CSV."""
        return (await self._request("GET", routes.FRAMES, headers={"Accept": CSV})).decode()

    async def catch_up(self) -> None:
        """Continue from wherever the server has got to, after another writer has sent frames."""
        self._stream.go_on_after((await self.summary()).last_seq)

    async def delete(self) -> None:
        await self.close()
        await self._request("DELETE", routes.SESSION)

    async def close(self) -> None:
        """Close the stream. The session stays on the server until it expires or is deleted."""
        await self._stream.close()

    async def _request(self, method: str, route: str, **arguments: object) -> bytes:
        return await self._connection.request(method, route.format(id=self.id), **arguments)

    def _taken(self, item: TimedImage, color: ColorOrder | None) -> _Taken:
        image, timestamp_ms = item if isinstance(item, tuple) else (item, None)
        if self._regions and is_pixels(image):
            # A copy, for a camera may fill the caller's array again before the frame has to be sent whole.
            return grey_pixels(image, color).copy(), timestamp_ms
        return image_bytes(image, color, self._quality), timestamp_ms

    async def _each_taken(
        self, images: Iterable[TimedImage] | AsyncIterable[TimedImage], color: ColorOrder | None
    ) -> AsyncGenerator[_Taken]:
        if isinstance(images, AsyncIterable):
            async for item in images:
                yield self._taken(item, color)
            return
        each = (self._taken(item, color) for item in images)
        while taken := await asyncio.to_thread(next, each, None):
            yield taken
