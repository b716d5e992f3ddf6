"""The WebSocket route: one message a frame, one reply each."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from time import monotonic

from fastapi import APIRouter, WebSocket, WebSocketDisconnect

from mien.api.bodies import NO_STAMP
from mien.api.messages import FrameMessage, check_bytes
from mien.api.problems import accept, close_with, send_error
from mien.api.worker import worker_of
from mien.errors import (
    InvalidRequestError,
    MienError,
    ModelChangedError,
    SessionNotFoundError,
    StoreUnavailableError,
)
from mien.options import checked
from mien.sessions.service import Frame, View

_WATCH_EVERY_S = 0.5

router = APIRouter()


@router.websocket("/v1/sessions/{id}/stream")
async def stream(socket: WebSocket, id: str, mode: str = "all") -> None:
    worker = worker_of(socket)
    with suppress(WebSocketDisconnect):
        try:
            if mode not in ("all", "latest"):
                raise InvalidRequestError("mode: give `latest` to skip stale frames, or leave it out.")
            with worker.streams.hold(), worker.metrics.streams.track_inprogress():
                view = await worker.sessions.open(id)
                await accept(socket)
                await _Stream(socket, view).run(latest=mode == "latest")
        except MienError as error:
            await close_with(socket, error)


class _Stream:
    def __init__(self, socket: WebSocket, view: View) -> None:
        self._socket, self._worker, self._id = socket, worker_of(socket), view.id
        self._view: View | None = view
        self._alive_s = monotonic()
        self._unreported_drops = 0
        self._newest: asyncio.Queue[Frame] = asyncio.Queue(1)

    async def run(self, *, latest: bool) -> None:
        """Until the client goes or the session ends."""
        if latest:
            loops = [self._keep_newest(), self._answer(self._newest.get), self._watch()]
        else:
            # Reading only between frames leaves a fast sender's backlog in its own buffers.
            loops = [self._answer(self._receive), self._watch()]
        tasks = [asyncio.create_task(loop) for loop in loops]
        try:
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
        done.pop().result()

    async def _answer(self, next_frame: Callable[[], Awaitable[Frame]]) -> None:
        while True:
            frame = await next_frame()
            frame.dropped, self._unreported_drops = self._unreported_drops, 0
            remembered, self._view = self._view, None
            try:
                check_bytes(len(frame.image), self._worker.settings.max_image_bytes, "image")
                self._view = await self._worker.sessions.submit(self._id, frame, remembered)
            except (SessionNotFoundError, ModelChangedError) as error:
                return await close_with(self._socket, error, frame.stamp.seq)
            except MienError as error:
                self._unreported_drops += frame.dropped
                await send_error(self._socket, error, frame.stamp.seq)
            else:
                self._alive_s = monotonic()
                await self._socket.send_text(self._view.stored.reply.decode())

    async def _receive(self) -> Frame:
        stamp = NO_STAMP
        while True:
            received = await self._socket.receive()
            if received["type"] == "websocket.disconnect":
                raise WebSocketDisconnect(received["code"])
            if (image := received.get("bytes")) is not None:
                return Frame(image, stamp, monotonic())
            try:
                message = checked(FrameMessage, received["text"])
                stamp = message
                if message.image is not None:
                    return Frame(message.image_bytes(), message.stamp(NO_STAMP), monotonic())
                if not message.model_fields_set:
                    raise InvalidRequestError("A text message gives `image`, or `seq` and `timestamp_ms`.")
            except MienError as error:
                await send_error(self._socket, error, stamp.seq)
                stamp = NO_STAMP

    async def _keep_newest(self) -> None:
        while True:
            frame = await self._receive()
            if self._newest.full():
                self._newest.get_nowait()
                self._unreported_drops += 1
                self._worker.metrics.dropped.inc()
            self._newest.put_nowait(frame)

    async def _watch(self) -> None:
        """Notices that a silent stream's session was deleted or has expired, through whichever worker."""
        while True:
            await asyncio.sleep(_WATCH_EVERY_S)
            if monotonic() - self._alive_s > _WATCH_EVERY_S:
                with suppress(StoreUnavailableError):
                    await self._worker.store.read(self._id)
