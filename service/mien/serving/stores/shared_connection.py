"""One connection to a single Redis, on which the commands that wait together share a round trip."""

import asyncio
from contextlib import suppress
from typing import Any, NamedTuple

from redis.asyncio.connection import AbstractConnection
from redis.exceptions import ReadOnlyError, RedisError, ResponseError

Word = str | bytes | int | float

_SLACK_S = 0.1
"""A deadline may come this much early. Setting a timer for every command would add a fifth to its cost."""


class _Request(NamedTuple):
    command: tuple[Word, ...]
    reply: asyncio.Future[Any]
    due_s: float


class SharedConnection:
    """A task of its own does the talking, so a caller that gives up breaks nothing for the others."""

    def __init__(self, connection: AbstractConnection, timeout_s: float) -> None:
        self._connection, self._timeout_s = connection, timeout_s
        self._loop = asyncio.get_running_loop()
        self._unsent: list[_Request] = []
        self._sent: list[_Request] = []
        self._has_work = asyncio.Event()
        self._task = asyncio.create_task(self._serve())

    def send(self, *command: Word) -> asyncio.Future[Any]:
        reply = self._loop.create_future()
        self._unsent.append(_Request(command, reply, self._loop.time() + self._timeout_s))
        self._has_work.set()
        return reply

    async def close(self) -> None:
        self._task.cancel()
        await asyncio.wait([self._task])
        await self._drop(ConnectionError())

    async def _serve(self) -> None:
        while True:
            try:
                async with asyncio.timeout(None) as deadline:
                    while await self._has_work.wait():
                        await self._exchange(deadline)
            except Exception as error:
                # Otherwise the last command's deadline has passed, long after its reply.
                if self._sent:
                    await self._drop(error)

    async def _exchange(self, deadline: asyncio.Timeout) -> None:
        connection = self._connection
        self._has_work.clear()
        self._sent, self._unsent = [request for request in self._unsent if not request.reply.done()], []
        if not self._sent:
            return
        if (deadline.when() or 0) < self._sent[0].due_s - _SLACK_S:
            deadline.reschedule(self._sent[0].due_s)
        if await self._was_closed_while_idle():
            await connection.disconnect(nowait=True)
        await connection.send_packed_command(connection.pack_commands(each.command for each in self._sent))
        for request in self._sent:
            try:
                _settle(request.reply, await connection.read_response())
            except ResponseError as error:
                # The server has been demoted, and its name may lead to the new primary by now.
                # Redis 6 says so inside a script's error.
                if isinstance(error, ReadOnlyError) or "-READONLY" in str(error):
                    raise
                _settle(request.reply, error)
        self._sent = []

    async def _was_closed_while_idle(self) -> bool:
        try:
            return self._connection.is_connected and await self._connection.can_read()
        except RedisError:
            return True

    async def _drop(self, error: Exception) -> None:
        """Unsent commands fail too, so that all try again together and have the whole time to do so."""
        with suppress(RedisError):
            await self._connection.disconnect(nowait=True)
        for request in self._sent + self._unsent:
            _settle(request.reply, error)
        self._sent, self._unsent = [], []


def _settle(reply: asyncio.Future[Any], outcome: object) -> None:
    if reply.done():
        return
    if isinstance(outcome, Exception):
        reply.set_exception(outcome)
    else:
        reply.set_result(outcome)
