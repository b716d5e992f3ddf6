"""uvicorn's two protocols, with the limits that an application cannot set from above them."""

import asyncio
from collections.abc import Callable
from typing import Any

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol
from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol
from websockets.exceptions import PayloadTooBig
from websockets.frames import CloseCode
from websockets.server import ServerProtocol

from mien.api.messages import encoded_size, too_many_bytes
from mien.api.stream import REFUSAL
from mien.api.worker import Worker
from mien.errors import MienError, OverloadedError

_MAX_HEADER_BYTES = 65_536
_READER_PATIENCE = 6
"""A reader may pause this many times as long as a sender, for it may be busy with what it has read."""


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


class HttpConnection(_DropsStalledReaders, HttpToolsProtocol):
    """By itself uvicorn takes headers of any size, and waits for them, or for a refused body, for ever."""

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self._header_bytes = 0
        self._sending = _Deadline(self._worker.settings.stall_timeout_s, transport.close)
        self._sending.start()

    def connection_lost(self, exc: Exception | None) -> None:
        self._sending.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._header_bytes += len(data)
        super().data_received(data)
        if self._header_bytes > _MAX_HEADER_BYTES:
            self.send_400_response(f"The headers are over the limit of {_MAX_HEADER_BYTES:,} bytes.")
        elif (self.cycle is None or self.cycle.response_complete) and self.transport.get_protocol() is self:
            self._sending.start()

    def on_headers_complete(self) -> None:
        self._note_progress()
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._note_progress()
        super().on_body(body)

    def on_response_complete(self) -> None:
        if self.cycle.response_complete:
            # A refused body would stay in memory until the connection's next request.
            self.cycle.body.clear()
        super().on_response_complete()

    def shutdown(self) -> None:
        self._worker.begin_drain()
        super().shutdown()

    def _note_progress(self) -> None:
        self._header_bytes = 0
        self._sending.cancel()


class _Parser(ServerProtocol):
    def fail(self, code: int, reason: str = "") -> None:
        """Stays able to send after an oversized message, so that the stream can say what was wrong."""
        if code != CloseCode.MESSAGE_TOO_BIG:
            super().fail(code, reason)


class StreamConnection(_DropsStalledReaders, WebSocketsSansIOProtocol):
    """Counts messages against the worker's memory as they arrive, and lets the stream do its own closing."""

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self.conn = _Parser(max_size=encoded_size(self._worker.settings.max_image_bytes), logger=self.logger)
        self._unread_bytes, self._claim = 0, self._worker.buffers.hold(0)
        self._discarding = False

    def connection_lost(self, exc: Exception | None) -> None:
        self._claim.resize(0)
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._unread_bytes += len(data)
        if self._discarding or (self.close_sent and self._unread_bytes > self._worker.buffers.free):
            self._discard_the_rest()
            return
        try:
            self._claim.resize(self._unread_bytes)
        except OverloadedError as error:
            self._refuse(error)
        else:
            super().data_received(data)

    def handle_parser_exception(self) -> None:
        if isinstance(self.conn.parser_exc, PayloadTooBig):
            self.handle_events()
            self._refuse(too_many_bytes(self._worker.settings.max_image_bytes, "image"))
        else:
            super().handle_parser_exception()

    async def receive(self) -> Any:
        message = await super().receive()
        if not self.disconnected:
            # From here on the stream counts the message itself.
            self._unread_bytes = len(self.conn.reader.buffer) + sum(map(len, self.frames))
            self._claim.resize(self._unread_bytes)
        return message

    async def run_asgi(self) -> None:
        await super().run_asgi()
        self._hang_up_if_done()

    def shutdown(self) -> None:
        """uvicorn would close at once, and a frame in flight would lose its reply."""
        if self.close_sent:
            super().shutdown()
            return
        self.close_timeout = 1.0
        self.queue.put_nowait({"type": "websocket.disconnect", "code": CloseCode.SERVICE_RESTART})

    def _refuse(self, error: MienError) -> None:
        refusal: Any = {"type": "websocket.receive", REFUSAL: error}
        self.queue.put_nowait(refusal)
        self._discard_the_rest()

    def _discard_the_rest(self) -> None:
        # Closing on unread bytes would reset the connection, and the client might never see the reason.
        self._discarding, self.frames = True, []
        self.conn.reader.discard()
        self._claim.resize(0)
        self._hang_up_if_done()

    def _hang_up_if_done(self) -> None:
        if self._discarding and self.close_sent and not self.transport.is_closing():
            self.transport.write_eof()
