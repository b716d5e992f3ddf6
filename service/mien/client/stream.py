"""A session's frames over a WebSocket, several in flight. Each is sent until it is answered, and counts once.

A frame names the unanswered one before it, and the server takes it only after that one. So whatever goes
wrong with a frame, it is enough to send that one again, and all that followed it.
"""

import asyncio
import json
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field, replace

from websockets.asyncio.client import ClientConnection, connect

from mien import routes
from mien.client.connection import LOST, Connection
from mien.client.wire import error_from
from mien.core.arrays import Grey
from mien.core.options import MAX_IN_FLIGHT, FrameRegion, Stamp, checked
from mien.core.pipeline.sheets import pack
from mien.core.results import Event, EventType, FrameResult
from mien.errors import OutOfOrderError, WholeFrameNeededError
from mien.media.sources import image_bytes

_REPLY_TIMEOUT_S, _SLOWEST_BYTES_PER_S = 10, 100_000
_END_OF: dict[EventType, EventType] = {
    "face_found": "face_lost",
    "expression_started": "expression_ended",
    "gesture_started": "gesture_ended",
}


@dataclass(eq=False, slots=True)
class Unanswered:
    seq: int
    timestamp_ms: float | None
    picture: Grey | bytes
    """Pixels go as regions where the server asks for them. A file goes as it is."""
    is_sent: bool = False
    followed_another: bool = False
    """When it was last sent, the frame before it was unanswered."""
    is_first: asyncio.Event = field(default_factory=asyncio.Event)


class FrameStream:
    def __init__(self, connection: Connection, session_id: str, jpeg_quality: int | None) -> None:
        self._connection, self._id, self._quality = connection, session_id, jpeg_quality
        self._socket: ClientConnection | None = None
        self._unanswered = deque[Unanswered]()
        self._stale_replies = 0
        """To frames that have been sent again since."""
        self._sending = asyncio.Lock()
        self._next_seq, self._regions = 0, list[FrameRegion]()
        self._last: FrameResult | None = None
        self._under_way: dict[tuple[EventType, int, str | None], Event] = {}

    def go_on_after(self, seq: int | None) -> None:
        self._next_seq, self._last = 0 if seq is None else seq + 1, None

    def add(self, picture: Grey | bytes, timestamp_ms: float | None) -> Unanswered:
        """Its number is spent even if it fails: it may be in, and must not pass for the next."""
        stamp = checked(Stamp, {"timestamp_ms": timestamp_ms})
        self._unanswered.append(frame := Unanswered(self._next_seq, stamp.timestamp_ms, picture))
        self._unanswered[0].is_first.set()
        self._next_seq += 1
        return frame

    async def send_waiting(self) -> None:
        """Without waiting for answers. A fault is left for `result_of` to meet."""
        if self._socket:
            await self._send_waiting(self._socket)

    async def result_of(self, frame: Unanswered) -> FrameResult:
        """It waits until the results of all earlier frames have been asked for and given."""
        try:
            if not frame.is_first.is_set():
                await self.send_waiting()
                await frame.is_first.wait()
            return self._noted(await self._connection.persist(lambda: self._exchange(frame)))
        finally:
            self.give_up(frame)

    def give_up(self, frame: Unanswered) -> None:
        if frame in self._unanswered:
            if frame.is_sent:
                # Its reply would be taken for the next frame's.
                self._drop_socket()
            self._unanswered.remove(frame)
        if self._unanswered:
            self._unanswered[0].is_first.set()

    def note_events(self, events: list[Event]) -> None:
        for event in events:
            if event.type in _END_OF:
                self._under_way[_END_OF[event.type], event.face_id, event.label] = event
            else:
                self._under_way.pop((event.type, event.face_id, event.label), None)

    async def close(self) -> None:
        socket, self._socket = self._socket, None
        self._drop_socket()
        if socket:
            await socket.close()

    async def _exchange(self, frame: Unanswered) -> FrameResult:
        while True:
            reply = await self._next_reply(frame)
            if not reply.startswith(b'{"error"'):
                self._unanswered.remove(frame)
                return FrameResult.from_json(reply)
            frame.is_sent = False
            self._go_back()
            error = error_from(json.loads(reply)["error"])
            # The frame before has been answered by now, so it can only be missing if the store has lost it.
            has_lost_its_place = frame.followed_another and isinstance(error, OutOfOrderError)
            if not (has_lost_its_place or isinstance(error, WholeFrameNeededError)):
                raise error

    async def _next_reply(self, frame: Unanswered) -> bytes:
        try:
            socket = self._socket = self._socket or await self._connect()
            size = len(frame.picture) if isinstance(frame.picture, bytes) else frame.picture.size // 8
            async with asyncio.timeout(_REPLY_TIMEOUT_S + size / _SLOWEST_BYTES_PER_S):
                await self._send_waiting(socket)
                for _ in range(self._stale_replies):
                    await socket.recv(decode=False)
                self._stale_replies = 0
                return await socket.recv(decode=False)
        except BaseException:
            self._drop_socket()
            raise

    async def _send_waiting(self, socket: ClientConnection) -> None:
        # A server that refuses the stream closes it at once, and its reason is still there to read.
        with suppress(*LOST):
            async with self._sending:
                while socket is self._socket and (message := self._next_message()):
                    await socket.send(message)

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
        frame.is_sent, frame.followed_another = True, place > 0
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
            ended_ms = self._last.timestamp_ms if self._last else result.timestamp_ms
            ends = [
                replace(start, type=end, timestamp_ms=ended_ms)
                for (end, *_), start in reversed(self._under_way.items())
            ]
            first_start = next(
                (place for place, each in enumerate(result.events) if each.type in _END_OF),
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
            url, additional_headers=self._connection.headers, compression=None, open_timeout=5, max_queue=None
        )
