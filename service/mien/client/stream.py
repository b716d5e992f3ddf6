"""A session's frames over a WebSocket, several in flight. Each is sent until it is answered, and counts once.

A frame names the unanswered one before it, and the server takes it only after that one. So whatever goes
wrong with a frame, it is enough to send that one again, and all that followed it.
"""

import asyncio
import json
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field

from websockets.asyncio.client import ClientConnection, connect

from mien import routes
from mien.client.connection import LOST, Connection
from mien.client.wire import error_from
from mien.core.arrays import Grey
from mien.core.events import END_OF, UnderWay
from mien.core.options import MAX_IN_FLIGHT, FrameRegion, Stamp, checked
from mien.core.pipeline.sheets import pack
from mien.core.results import Event, FrameResult
from mien.errors import OutOfOrderError, WholeFrameNeededError
from mien.media.sources import image_bytes

_REPLY_TIMEOUT_S, _SLOWEST_BYTES_PER_S = 10, 100_000
_NO_WRITE_LIMIT = 2**31 - 1
"""Sends never wait for a slow link, or the first reply would lie unread until the last frame had gone.
It is the most that uvloop takes."""


@dataclass(eq=False, slots=True)
class Unanswered:
    seq: int
    timestamp_ms: float | None
    picture: Grey | bytes
    """Pixels go as regions where the server asks for them. A file goes as it is."""
    is_sent: bool = False
    is_settled: asyncio.Event = field(default_factory=asyncio.Event)
    """It has been answered or given up."""


class FrameStream:
    def __init__(self, connection: Connection, session_id: str, jpeg_quality: int | None) -> None:
        self._connection, self._id, self._quality = connection, session_id, jpeg_quality
        self._socket: ClientConnection | None = None
        self._unanswered = deque[Unanswered]()
        self._stale_replies = 0
        """To frames that have been sent again since."""
        self._next_seq, self._regions = 0, list[FrameRegion]()
        self._last: FrameResult | None = None
        self._under_way = UnderWay()

    def go_on_after(self, seq: int | None) -> None:
        self._next_seq, self._last = 0 if seq is None else seq + 1, None

    def add(self, picture: Grey | bytes, timestamp_ms: float | None) -> Unanswered:
        """Its number is spent even if it fails: it may be in, and must not pass for the next."""
        stamp = checked(Stamp, {"timestamp_ms": timestamp_ms})
        self._unanswered.append(frame := Unanswered(self._next_seq, stamp.timestamp_ms, picture))
        self._next_seq += 1
        return frame

    async def send_waiting(self) -> None:
        """Sends the unsent frames, if the socket is open. A fault is left for `result_of` to meet."""
        # A server that refuses the stream closes it at once, and its reason is still there to read.
        with suppress(*LOST):
            while self._socket and (message := self._next_message()):
                await self._socket.send(message)

    async def result_of(self, frame: Unanswered) -> FrameResult:
        """Waits until all earlier frames are settled, and then for this one's reply."""
        try:
            await self.send_waiting()
            while place := self._unanswered.index(frame):
                await self._unanswered[place - 1].is_settled.wait()
            return self._noted(await self._connection.persist(lambda: self._exchange(frame)))
        finally:
            self.settle(frame)

    def settle(self, frame: Unanswered) -> None:
        """Takes it out of the line, answered or not."""
        if frame.is_sent:
            # Its reply would be taken for the next frame's.
            self._drop_socket()
        self._unanswered.remove(frame)
        frame.is_settled.set()

    async def settled(self) -> None:
        """Waits for the frames that have been added so far."""
        for frame in list(self._unanswered):
            await frame.is_settled.wait()

    def note_events(self, events: list[Event]) -> None:
        for event in events:
            self._under_way.note(event)

    async def close(self) -> None:
        socket, self._socket = self._socket, None
        self._drop_socket()
        if socket:
            await socket.close()

    def abandon(self) -> None:
        """From any thread. The socket's own pings would keep it open, and its place on the server taken."""
        if (socket := self._socket) and not socket.loop.is_closed():
            socket.loop.call_soon_threadsafe(socket.transport.abort)

    async def _exchange(self, frame: Unanswered) -> FrameResult:
        # Out of order once is no proof of another writer. The store may have lost the frame that this one
        # named, or a lost connection's frames may have gone in just as it was sent again.
        mendable = {OutOfOrderError.code, WholeFrameNeededError.code}
        while True:
            reply = await self._next_reply(frame)
            frame.is_sent = False
            if not reply.startswith(b'{"error"'):
                return FrameResult.from_json(reply)
            self._go_back()
            error = error_from(json.loads(reply)["error"])
            if error.code not in mendable:
                raise error
            mendable.remove(error.code)

    async def _next_reply(self, frame: Unanswered) -> bytes:
        size = len(frame.picture) if isinstance(frame.picture, bytes) else frame.picture.size // 8
        try:
            socket = self._socket = self._socket or await self._connect()
            await self.send_waiting()
            for _ in range(self._stale_replies + 1):
                async with asyncio.timeout(_REPLY_TIMEOUT_S + size / _SLOWEST_BYTES_PER_S):
                    reply = await socket.recv(decode=False)
        except BaseException:
            self._drop_socket()
            raise
        self._stale_replies = 0
        return reply

    def _next_message(self) -> bytes | None:
        place = next(
            (place for place, each in enumerate(self._unanswered) if not each.is_sent), MAX_IN_FLIGHT
        )
        if place >= MAX_IN_FLIGHT:
            return None
        frame, regions = self._unanswered[place], None
        if isinstance(picture := frame.picture, bytes):
            content = picture
        else:
            fits = self._regions and picture.shape == (self._regions[-1].height, self._regions[-1].width)
            regions = self._regions if fits else []
            content = image_bytes(pack(picture, regions) if regions else picture, None, self._quality)
        frame.is_sent = True
        stamp = Stamp.model_construct(
            seq=frame.seq,
            timestamp_ms=frame.timestamp_ms,
            regions=regions,
            ack=self._last.seq if self._last else None,
            after=self._unanswered[place - 1].seq if place else None,
        )
        return b"\n".join((stamp.model_dump_json(exclude_none=True).encode(), content))

    def _go_back(self) -> None:
        """Every unanswered frame will be sent again, and whole, since the regions may have been the fault."""
        self._stale_replies += sum(frame.is_sent for frame in self._unanswered)
        self._regions = []
        for frame in self._unanswered:
            frame.is_sent = False

    def _drop_socket(self) -> None:
        if self._socket:
            self._socket.transport.abort()
        self._go_back()
        self._socket, self._stale_replies = None, 0

    def _noted(self, result: FrameResult) -> FrameResult:
        if result.rolled_back:
            # The server ends what it knows to be under way, which is not what the caller has been told.
            ends = self._under_way.ends_at((self._last or result).timestamp_ms)
            first_start = next(
                (place for place, each in enumerate(result.events) if each.type in END_OF),
                len(result.events),
            )
            result.events = ends + result.events[first_start:]
        self.note_events(result.events)
        self._last, self._regions = result, result.next_regions or []
        return result

    async def _connect(self) -> ClientConnection:
        url = f"ws{self._connection.url.removeprefix('http')}{routes.STREAM.format(id=self._id)}"
        # With no limit on unread replies, a server is never kept from reading by a client that is sending.
        return await connect(
            url,
            additional_headers=self._connection.headers,
            compression=None,
            open_timeout=5,
            max_queue=None,
            write_limit=_NO_WRITE_LIMIT,
        )
