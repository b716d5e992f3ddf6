"""The WebSocket route: one message a frame, one reply each."""

import asyncio
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from time import monotonic

from fastapi import APIRouter, WebSocket, WebSocketDisconnect
from starlette.status import WS_1012_SERVICE_RESTART
from starlette.types import Message

from mien import routes
from mien.core.options import Stamp, checked
from mien.errors import (
    InvalidRequestError,
    LaterFormatError,
    MienError,
    ModelChangedError,
    SessionNotFoundError,
    StoreUnavailableError,
    UnauthorizedError,
    check_bytes,
)
from mien.serving.api.bodies import unpack
from mien.serving.api.messages import NO_STAMP, FrameMessage, read_frame_json
from mien.serving.api.problems import accept, close_with, send_error
from mien.serving.api.requests import caller_of, check_query, worker_of
from mien.serving.sessions.session import Frame, OpenSession
from mien.serving.sessions.versions import admit

REFUSAL = "mien.refusal"
"""The key under which the connection hands over an error in place of a message that it would not take."""
_WATCH_EVERY_S = 0.5
_LONGEST_LABEL = 2**14
"""Room for the regions of a hundred faces."""
_MOST_FRAMES_AHEAD, _MOST_BYTES_AHEAD = 8, 2**18
"""Past either, reading stops, and a fast sender's backlog stays in its own buffers."""
_ENDS_THE_STREAM = (SessionNotFoundError, ModelChangedError, UnauthorizedError, LaterFormatError)

router = APIRouter()


@router.websocket(routes.STREAM)
async def stream(socket: WebSocket, id: str, mode: str = "all") -> None:
    worker, caller = worker_of(socket), caller_of(socket)
    with suppress(WebSocketDisconnect):
        try:
            check_query(socket, "mode")
            if mode not in ("all", "latest"):
                raise InvalidRequestError("mode: give `latest` to skip stale frames, or leave it out.")
            session = await worker.versions.open(id, caller)
            with worker.limits.stream(caller):
                await accept(socket)
                await _Stream(socket, session, skips_stale=mode == "latest").run()
        except _LastFrameError as last:
            await close_with(socket, last.error, last.stamp.seq)
        except MienError as error:
            await close_with(socket, error)
        except WebSocketDisconnect as end:
            if end.code == WS_1012_SERVICE_RESTART:
                await socket.close(end.code)


class _LastFrameError(Exception):
    """A frame was refused, and the stream cannot go on."""

    def __init__(self, error: MienError, stamp: Stamp) -> None:
        self.error, self.stamp = error, stamp


class _Stream:
    """One task reads frames ahead, and another answers all that are waiting with one write to the store."""

    def __init__(self, socket: WebSocket, session: OpenSession, *, skips_stale: bool) -> None:
        self._socket, self._worker, self._caller = socket, worker_of(socket), caller_of(socket)
        self._session, self._skips_stale = session, skips_stale
        self._rate = self._worker.limits.rates.get(session.tenant.name)
        self._alive_s = monotonic()
        self._unreported_drops, self._held = 0, self._worker.limits.buffer(self._caller)
        self._unanswered = deque[Frame]()
        self._arrived, self._answered = asyncio.Event(), asyncio.Event()

    async def run(self) -> None:
        """Until the client goes, the session ends or the server stops."""
        tasks = [asyncio.create_task(loop) for loop in (self._read(), self._answer_waiting(), self._watch())]
        try:
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
            self._held.resize(0)
        next(task for task in tasks if task in done).result()

    async def _read(self) -> None:
        waiting = self._unanswered
        while True:
            frame = await self._receive()
            if self._skips_stale and waiting and waiting[-1].give_way_to(frame):
                self._worker.metrics.dropped.inc()
                continue
            await self._until(lambda: len(waiting) < 2 or not self._skips_stale)
            waiting.append(frame)
            self._arrived.set()
            if not self._skips_stale:
                await self._until(self._may_read_ahead)

    def _may_read_ahead(self) -> bool:
        waiting = self._unanswered
        return (
            len(waiting) < _MOST_FRAMES_AHEAD and sum(len(each.image) for each in waiting) < _MOST_BYTES_AHEAD
        )

    async def _until(self, condition: Callable[[], bool]) -> None:
        while not condition():
            self._answered.clear()
            await self._answered.wait()

    async def _answer_waiting(self) -> None:
        waiting = self._unanswered
        while await self._arrived.wait():
            if self._rate:
                await asyncio.sleep(self._rate.reserve())
            frames = [waiting[0]] if self._skips_stale or self._rate else list(waiting)
            for _ in range(await self._answer(frames)):
                waiting.popleft()
            self._answered.set()
            if not waiting:
                self._arrived.clear()

    async def _answer(self, frames: list[Frame]) -> int:
        """Returns how many of the frames have been answered."""
        first = frames[0]
        first.dropped, self._unreported_drops = first.dropped + self._unreported_drops, 0
        try:
            try:
                self._held.resize(sum(len(frame.image) for frame in frames))
                replies, self._session = await self._worker.frames.submit(
                    self._session.id, frames, self._caller, self._session
                )
            finally:
                first.is_final, first.image = True, b""
                self._held.resize(0)
        except _ENDS_THE_STREAM as error:
            raise _LastFrameError(error, first.stamp) from None
        except MienError as error:
            self._unreported_drops = first.dropped
            await self._refuse(error, first.stamp)
            return 1
        self._alive_s = monotonic()
        for reply in replies:
            await self._socket.send_text(reply.decode())
        return len(replies)

    async def _receive(self) -> Frame:
        stamp, is_unreadable = NO_STAMP, False
        while True:
            received = await self._next_message(stamp)
            text, image = received.pop("text", None), received.pop("bytes", None) or b""
            try:
                if text is not None:
                    picture, message = await self._unpack(partial(_read_text, text), len(text))
                    stamp, is_unreadable = message.stamp(NO_STAMP), False
                    if picture is None:
                        continue
                    image = picture
                elif (label_ends := _label_ends(image)) > 0:
                    stamp, image = checked(Stamp, image[:label_ends]), image[label_ends + 1 :]
                elif is_unreadable:
                    is_unreadable = False
                    continue
                check_bytes(len(image), self._worker.settings.max_image_bytes, "image")
                return Frame(image, stamp, monotonic(), self._caller.is_token)
            except MienError as error:
                await self._until(lambda: not self._unanswered)
                await self._refuse(error, stamp)
                # Without its label, an image of regions would pass for a whole picture.
                label = (text or "")[:_LONGEST_LABEL]
                stamp, is_unreadable = NO_STAMP, '"regions"' in label and '"image"' not in label

    async def _unpack[Unpacked](self, work: Callable[[], Unpacked], size: int) -> Unpacked:
        with self._worker.limits.buffer(self._caller, size):
            return await unpack(self._socket, work, size)

    async def _next_message(self, stamp: Stamp) -> Message:
        received = await self._socket.receive()
        if received["type"] == "websocket.receive" and REFUSAL not in received:
            return received
        await self._until(lambda: not self._unanswered)
        if REFUSAL in received:
            raise _LastFrameError(received[REFUSAL], stamp)
        raise WebSocketDisconnect(received["code"])

    async def _refuse(self, error: MienError, stamp: Stamp) -> None:
        await send_error(self._socket, error, stamp.seq)
        # Nothing else on this path need wait, so a flood of bad messages would keep the event loop to itself.
        await asyncio.sleep(0)

    async def _watch(self) -> None:
        """Notices that a silent stream's session was deleted, or that it or its token has expired."""
        while True:
            await asyncio.sleep(_WATCH_EVERY_S)
            if monotonic() - self._alive_s > _WATCH_EVERY_S:
                session = self._session
                with suppress(StoreUnavailableError):
                    await self._worker.store.records.fields(session.name, [])
                admit(self._caller, session.record, session.tenant, session.now_ms())


def _read_text(text: str) -> tuple[bytes | None, FrameMessage]:
    picture, message = read_frame_json(text.encode())
    if not message.model_fields_set:
        raise InvalidRequestError("A text message gives `image`, or `seq`, `timestamp_ms` and `regions`.")
    return picture, message


def _label_ends(message: bytes) -> int:
    """Where the line of JSON that may begin a binary message ends, or -1. No image format begins so."""
    return message.find(b"\n", 0, _LONGEST_LABEL) if message.startswith(b"{") else -1
