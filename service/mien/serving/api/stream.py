"""The WebSocket route: one message a frame, one reply each."""

import asyncio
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
    MienError,
    ModelChangedError,
    SessionNotFoundError,
    StoreUnavailableError,
)
from mien.serving.api.bodies import unpack
from mien.serving.api.messages import NO_STAMP, FrameMessage, check_bytes
from mien.serving.api.problems import accept, close_with, send_error
from mien.serving.api.queries import check_query
from mien.serving.api.worker import worker_of
from mien.serving.sessions.frame import Frame
from mien.serving.sessions.service import OpenSession

REFUSAL = "mien.refusal"
"""The key under which the connection hands over an error in place of a message that it would not take."""
_WATCH_EVERY_S = 0.5
_LONGEST_LABEL = 2**14
"""Room for the regions of a hundred faces."""

router = APIRouter()


@router.websocket(routes.STREAM)
async def stream(socket: WebSocket, id: str, mode: str = "all") -> None:
    worker = worker_of(socket)
    with suppress(WebSocketDisconnect):
        try:
            check_query(socket, "mode")
            if mode not in ("all", "latest"):
                raise InvalidRequestError("mode: give `latest` to skip stale frames, or leave it out.")
            with worker.streams.hold(), worker.metrics.streams.track_inprogress():
                session = await worker.sessions.open(id)
                await accept(socket)
                await _Stream(socket, session).run(latest=mode == "latest")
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
    def __init__(self, socket: WebSocket, session: OpenSession) -> None:
        self._socket, self._worker, self._id = socket, worker_of(socket), session.id
        self._session: OpenSession | None = session
        self._alive_s = monotonic()
        self._unreported_drops, self._held = 0, self._worker.buffers.hold(0)
        self._waiting: asyncio.Queue[Frame] = asyncio.Queue(1)

    async def run(self, *, latest: bool) -> None:
        """Until the client goes, the session ends or the server stops."""
        loops = [self._keep_newest(), self._answer_waiting()] if latest else [self._answer_each()]
        tasks = [asyncio.create_task(loop) for loop in (*loops, self._watch())]
        try:
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
        next(task for task in tasks if task in done).result()

    async def _answer_each(self) -> None:
        # Reading only between frames leaves a fast sender's backlog in its own buffers.
        while True:
            await self._answer(await self._receive())

    async def _answer_waiting(self) -> None:
        while True:
            await self._answer(await self._waiting.get())
            self._waiting.task_done()

    async def _keep_newest(self) -> None:
        last = None
        while True:
            frame = await self._receive()
            if last and last.give_way_to(frame):
                self._worker.metrics.dropped.inc()
            else:
                await self._waiting.put(last := frame)

    async def _answer(self, frame: Frame) -> None:
        frame.dropped, self._unreported_drops = frame.dropped + self._unreported_drops, 0
        remembered, self._session = self._session, None
        try:
            try:
                self._held.resize(len(frame.image))
                self._session = await self._worker.sessions.submit(self._id, frame, remembered)
            finally:
                frame.is_final, frame.image = True, b""
                self._held.resize(0)
        except (SessionNotFoundError, ModelChangedError) as error:
            raise _LastFrameError(error, frame.stamp) from None
        except MienError as error:
            self._unreported_drops = frame.dropped
            await self._refuse(error, frame.stamp)
        else:
            self._alive_s = monotonic()
            await self._socket.send_text(self._session.stored.reply.decode())

    async def _receive(self) -> Frame:
        stamp, is_unreadable = NO_STAMP, False
        while True:
            received = await self._next_message(stamp)
            text, image = received.get("text"), received.get("bytes") or b""
            try:
                if text is not None:
                    message = await self._unpack(partial(checked, FrameMessage, text), len(text))
                    stamp, is_unreadable = message.stamp(NO_STAMP), False
                    if not message.model_fields_set:
                        raise InvalidRequestError(
                            "A text message gives `image`, or `seq`, `timestamp_ms` and `regions`."
                        )
                    if message.image is None:
                        continue
                    image = await self._unpack(message.image_bytes, len(text))
                elif (label_ends := _label_ends(image)) > 0:
                    stamp, image = checked(Stamp, image[:label_ends]), image[label_ends + 1 :]
                elif is_unreadable:
                    is_unreadable = False
                    continue
                check_bytes(len(image), self._worker.settings.max_image_bytes, "image")
                return Frame(image, stamp, monotonic())
            except MienError as error:
                await self._waiting.join()
                await self._refuse(error, stamp)
                # Without its label, an image of regions would pass for a whole picture.
                label = (text or "")[:_LONGEST_LABEL]
                stamp, is_unreadable = NO_STAMP, '"regions"' in label and '"image"' not in label

    async def _unpack[Unpacked](self, work: Callable[[], Unpacked], size: int) -> Unpacked:
        with self._worker.buffers.hold(size):
            return await unpack(self._socket, work, size)

    async def _next_message(self, stamp: Stamp) -> Message:
        received = await self._socket.receive()
        if received["type"] == "websocket.receive" and REFUSAL not in received:
            return received
        await self._waiting.join()
        if REFUSAL in received:
            raise _LastFrameError(received[REFUSAL], stamp)
        raise WebSocketDisconnect(received["code"])

    async def _refuse(self, error: MienError, stamp: Stamp) -> None:
        await send_error(self._socket, error, stamp.seq)
        # Nothing else on this path need wait, so a flood of bad messages would keep the event loop to itself.
        await asyncio.sleep(0)

    async def _watch(self) -> None:
        """Notices that a silent stream's session was deleted or has expired, through whichever worker."""
        while True:
            await asyncio.sleep(_WATCH_EVERY_S)
            if monotonic() - self._alive_s > _WATCH_EVERY_S:
                with suppress(StoreUnavailableError):
                    await self._worker.store.read(self._id)


def _label_ends(message: bytes) -> int:
    """Where the line of JSON that may begin a binary message ends, or -1. No image format begins so."""
    return message.find(b"\n", 0, _LONGEST_LABEL) if message.startswith(b"{") else -1
