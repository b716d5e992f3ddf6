"""Delivers events to a webhook in order and at least once, on a thread of its own."""

import itertools
import secrets
import threading
import time

from httpx import codes

from mien.client.backoff import Backoff
from mien.client.webhooks import Receiver
from mien.commands.watch.events import WatchEvent
from mien.commands.watch.outbox import Dropped, Outbox
from mien.commands.watch.output import warn

_BAD_EVENT = (400, 413, 422)
_ATTEMPTS_AT_A_BAD_EVENT = 5
"""These statuses blame the event itself, and one such event must not hold up all the others for ever."""
_HURRIED_PAUSE_S = 0.5
"""Between attempts, once the command is ending."""


class Webhook:
    def __init__(self, receiver: Receiver, limit: int) -> None:
        self._receiver, self._outbox = receiver, Outbox(limit)
        self._changed, self._ending = threading.Condition(), threading.Event()
        self._sending: WatchEvent | Dropped | None = None
        self._is_gone = False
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
                while (
                    (self._sending or self._outbox) and not self._is_gone and self._changed.wait(patience_s)
                ):
                    pass
            finally:
                self._give_up()

    def _warn(self, words: str) -> None:
        warn(f"The webhook at {self._receiver.name} {words}")

    def _run(self) -> None:
        while message := self._next():
            if isinstance(message, Dropped):
                self._warn(f"missed {message}.")
            self._deliver(message)

    def _next(self) -> WatchEvent | Dropped | None:
        with self._changed:
            self._sending = None
            self._changed.notify_all()
            self._changed.wait_for(lambda: self._outbox or self._is_gone)
            self._sending = None if self._is_gone else self._outbox.take()
            return self._sending

    def _deliver(self, message: WatchEvent | Dropped) -> None:
        message_id, body, backoff = f"msg_{secrets.token_hex(16)}", message.to_json(), Backoff()
        refusals = 0
        for failures in itertools.count():
            answer = self._receiver.post(message_id, body)
            refusals += answer.status in _BAD_EVENT
            if self._is_gone:
                return
            if codes.is_success(answer.status):
                if failures:
                    self._warn("takes events again.")
                return
            if answer.status == codes.GONE:
                self._warn("answered 410 Gone, so it is sent nothing more.")
                self._give_up()
                return
            if refusals == _ATTEMPTS_AT_A_BAD_EVENT:
                self._warn(f"keeps refusing {message.type} with {answer.words}.")
                self._drop(message)
                return
            if not failures:
                self._warn(f"failed: {answer.words}. Events are kept, and it is tried again.")
            if self._ending.is_set():
                time.sleep(max(answer.retry_after_s, _HURRIED_PAUSE_S))
            else:
                self._ending.wait(max(answer.retry_after_s, backoff.next_s()))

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
