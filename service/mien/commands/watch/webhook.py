"""Delivers events to a webhook in order and at least once, on a thread of its own."""

import asyncio
import secrets
import threading
import time
from contextlib import suppress

from mien.client.webhooks import Answer, Receiver
from mien.commands.watch.events import WatchEvent
from mien.commands.watch.outbox import Dropped, Outbox
from mien.commands.watch.output import warn

_HURRIED_PAUSE_S = 0.5
"""Between attempts, once the command is ending."""


class Webhook:
    def __init__(self, receiver: Receiver, limit: int) -> None:
        self._receiver, self._outbox = receiver, Outbox(limit)
        self._changed, self._ending = threading.Condition(), threading.Event()
        self._sending: WatchEvent | Dropped | None = None
        self._is_gone, self._taken_s = False, 0.0
        self.has_lost_events = False
        threading.Thread(target=self._run, name="mien-webhook", daemon=True).start()

    def send(self, event: WatchEvent) -> None:
        """Returns at once."""
        with self._changed:
            if self._is_gone:
                return
            had_dropped = self._outbox.dropped.count
            self._outbox.add(event)
            if self._outbox.dropped.count and not had_dropped:
                self.has_lost_events = True
                self._warn("is behind and its queue is full, so the oldest events are being dropped.")
            self._changed.notify_all()

    def finish(self, patience_s: float) -> None:
        """Delivers what is left, until the receiver has taken nothing for `patience_s`."""
        self._ending.set()
        with self._changed:
            try:
                self._taken_s = time.monotonic()
                while (self._sending or self._outbox) and not self._is_gone:
                    if not self._changed.wait(self._taken_s + patience_s - time.monotonic()):
                        break
            finally:
                self._give_up()

    def _warn(self, words: str) -> None:
        warn(f"The webhook at {self._receiver.name} {words}")

    def _run(self) -> None:
        with suppress(asyncio.CancelledError), asyncio.Runner() as loop:
            while message := self._next():
                if isinstance(message, Dropped):
                    self._warn(f"missed {message}.")
                loop.run(self._deliver(message))

    def _next(self) -> WatchEvent | Dropped | None:
        with self._changed:
            self._sending = None
            self._changed.notify_all()
            self._changed.wait_for(lambda: self._outbox or self._is_gone)
            self._sending = None if self._is_gone else self._outbox.take()
            return self._sending

    async def _deliver(self, message: WatchEvent | Dropped) -> None:
        has_failed = False

        async def pause(answer: Answer, seconds: float) -> None:
            nonlocal has_failed
            if self._is_gone:
                raise asyncio.CancelledError
            if not has_failed:
                self._warn(f"failed: {answer.words}. Events are kept, and it is tried again.")
            has_failed = True
            # Nothing else runs on this thread's loop, so it may block.
            if self._ending.is_set():
                time.sleep(max(answer.retry_after_s, _HURRIED_PAUSE_S))  # noqa: ASYNC251
            else:
                self._ending.wait(seconds)

        answer = await self._receiver.deliver(f"msg_{secrets.token_hex(16)}", message.to_json(), pause)
        if self._is_gone:
            return
        if answer.is_taken:
            self._taken_s = time.monotonic()
            if has_failed:
                self._warn("takes events again.")
        elif answer.is_gone:
            self._warn("answered 410 Gone, so it is sent nothing more.")
            self._give_up()
        else:
            self._warn(f"keeps refusing {message.type} with {answer.words}.")
            self._drop(message)

    def _drop(self, message: WatchEvent | Dropped | None) -> None:
        if isinstance(message, WatchEvent):
            with self._changed:
                self._outbox.dropped.add(message)
                self.has_lost_events = True

    def _give_up(self) -> None:
        with self._changed:
            if not self._is_gone:
                self._is_gone = True
                for message in (self._sending, *self._outbox.events):
                    self._drop(message)
                if self._outbox.dropped.count:
                    self._warn(f"missed {self._outbox.dropped}.")
            self._changed.notify_all()
