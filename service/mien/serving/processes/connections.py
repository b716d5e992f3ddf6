"""uvicorn's two protocols, with the limits that it has no setting for.

Each hooks into asyncio's protocol methods and into ASGI, and leaves uvicorn's own workings alone.
"""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import Any

import h11
from starlette.status import WS_1012_SERVICE_RESTART
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from uvicorn.protocols.http.h11_impl import H11Protocol
from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol

from mien.errors import MienError, too_many_bytes
from mien.serving.admission.limits import SMALL_BYTES
from mien.serving.api.messages import encoded_size
from mien.serving.api.requests import CALLER
from mien.serving.api.stream import REFUSAL
from mien.serving.worker import Worker

_READER_PATIENCE = 6
"""A reader may pause this many times as long as a sender, for it may be busy with what it has read."""
_MOST_BYTES_AHEAD = 2**22
_GOODBYE_S = 1.0
"""How long a stopping server waits for a stream's client to acknowledge the close."""


class _Deadline:
    def __init__(self, seconds: float, action: Callable[[], None]) -> None:
        self._seconds, self._action = seconds, action
        self._timer: asyncio.TimerHandle | None = None

    def start(self) -> None:
        """If it is running already, it is not put back."""
        self._timer = self._timer or asyncio.get_running_loop().call_later(self._seconds, self._action)

    def cancel(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None


class _DropsStalledReaders(asyncio.Protocol):
    """A client that stopped reading would keep its place among the streams or videos for ever."""

    app_state: dict[str, Any]

    def connection_made(self, transport: Any) -> None:
        self._socket: asyncio.Transport = transport
        self._worker: Worker = self.app_state["worker"]
        self._reading = _Deadline(_READER_PATIENCE * self._worker.settings.stall_timeout_s, transport.abort)
        super().connection_made(transport)

    def connection_lost(self, exc: Exception | None) -> None:
        self._reading.cancel()
        super().connection_lost(exc)

    def pause_writing(self) -> None:
        self._reading.start()
        super().pause_writing()

    def resume_writing(self) -> None:
        self._reading.cancel()
        super().resume_writing()


class HttpConnection(_DropsStalledReaders, H11Protocol):
    """By itself uvicorn waits for ever for headers, and for the rest of a body that was refused.

    Its other parser, httptools, takes 0.1 ms less for a request. But that one drops the body of a request
    that offers an upgrade to HTTP/2, and queues pipelined requests without limit.
    """

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self._sending = _Deadline(self._worker.settings.stall_timeout_s, transport.close)
        self._sending.start()

    def connection_lost(self, exc: Exception | None) -> None:
        self._sending.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        awaits_headers = self.conn.their_state is h11.IDLE
        if not awaits_headers:
            self._sending.cancel()
        if awaits_headers or self.conn.our_state is h11.DONE:
            self._sending.start()
        elif len(self.conn.trailing_data[0]) > _MOST_BYTES_AHEAD:
            # Reading stops at a pipelined request, but each request that has a body sets it going again.
            self._socket.abort()


class StreamConnection(_DropsStalledReaders, WebSocketsSansIOProtocol):
    """Counts a message against the worker's memory as it arrives, and lets the stream do its own closing.

    uvicorn would close without a reason at a message that is too long, and without the reply to the frame
    in flight when the server stops.
    """

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self.app: Any = partial(self._serve, self.app)
        self._unread_bytes, self._claim = 0, self._worker.limits.buffer(None)
        self._last_message: Message | None = None
        self._waiting: asyncio.Timeout | None = None
        self._is_discarding = self._is_served = self._is_stopping = False

    def connection_lost(self, exc: Exception | None) -> None:
        self._claim.resize(0)
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        if self._is_discarding:
            return
        self._unread_bytes += len(data)
        limit = self._worker.settings.max_image_bytes
        try:
            if self._unread_bytes > (SMALL_BYTES if self._is_served else encoded_size(limit)):
                raise too_many_bytes(limit, "image")
            self._claim.resize(self._unread_bytes)
        except MienError as error:
            # Closing on unread bytes would reset the connection, and the client might never see the reason.
            self._is_discarding = True
            self._end_with({"type": "websocket.receive", REFUSAL: error})
        else:
            super().data_received(data)

    def shutdown(self) -> None:
        self._is_stopping = True
        self._end_with({"type": "websocket.disconnect", "code": WS_1012_SERVICE_RESTART})

    async def _serve(self, app: ASGIApp, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_knowing_caller(message: Message) -> None:
            if message["type"] == "websocket.accept":
                self._claim.resize(0)
                self._claim = self._worker.limits.buffer(scope.get(CALLER))
            await send(message)

        try:
            await app(scope, partial(self._receive, receive), send_knowing_caller)
        finally:
            self._is_served = True
            self._hang_up()

    async def _receive(self, receive: Receive) -> Message:
        """The messages that have arrived whole come first, and then the last one, if there is to be one."""
        try:
            async with asyncio.timeout(0 if self._last_message else None) as self._waiting:
                message = await receive()
        except TimeoutError:
            assert self._last_message
            return self._last_message
        finally:
            self._waiting = None
        if not self._is_discarding:
            # From here on the stream counts the message itself.
            self._unread_bytes = 0
            self._claim.resize(0)
        # A fast sender always has another frame waiting, and would keep a stopping server going.
        is_too_late = self._is_stopping and message["type"] == "websocket.receive"
        return self._last_message if is_too_late and self._last_message else message

    def _end_with(self, message: Message) -> None:
        self._last_message = self._last_message or message
        if self._waiting and not self._waiting.expired():
            self._waiting.reschedule(0)
        self._hang_up()

    def _hang_up(self) -> None:
        if not self._is_served or self._socket.is_closing():
            return
        if self._is_discarding:
            # The client's answer to the close will not be read, so it is told not to wait for more.
            self._socket.write_eof()
        if self._is_stopping:
            asyncio.get_running_loop().call_later(_GOODBYE_S, self._socket.close)
