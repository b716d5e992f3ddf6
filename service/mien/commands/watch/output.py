"""Where events and warnings go."""

import json
import os
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime

from mien.commands.terminal import say
from mien.commands.watch.events import SourceLost, WatchEvent
from mien.core.text import printable


class Output:
    """Gives the webhook and standard output the events of all sources in one order."""

    def __init__(self, post: Callable[[WatchEvent], None] | None, *, as_json: bool) -> None:
        self._post, self._as_json, self._lock = post, as_json, threading.Lock()
        self.is_closed = False

    def emit(self, event: WatchEvent) -> None:
        line = json.dumps(event.to_dict()) if self._as_json else printable(describe(event))
        with self._lock:
            if self._post:
                self._post(event)
            try:
                print(line, flush=True)
            except OSError:
                # As after `| head`. Python would fail once more, flushing at its exit.
                os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
                self.is_closed = True


def describe(event: WatchEvent) -> str:
    """A line for a person, in local time."""
    clock = datetime.fromisoformat(event.time).astimezone().strftime("%Y-%m-%d %H:%M:%S.%f")[:-5]
    subject, _, verb = event.type.partition("_")
    if isinstance(event, SourceLost):
        words = f"lost: {event.reason}"
    elif event.label is None:
        words = verb if event.face_id is None else f"face {event.face_id} {verb}"
    else:
        name = f"gesture {event.label}" if subject == "gesture" else event.label
        sureness = "" if event.confidence is None else f" ({event.confidence:.0%})"
        words = f"face {event.face_id}: {name} {verb}{sureness}"
    return f"{clock}  {event.source}  {words}"


def warn(words: str) -> None:
    # A terminal that has closed must not keep the last events from the webhook.
    with suppress(OSError):
        say([words], error=True)
