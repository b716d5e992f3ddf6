"""Where events and warnings go. A reader that stalls holds up neither the webhook nor a stop."""

import json
import os
import sys
import threading
from collections import deque
from collections.abc import Callable
from datetime import datetime
from typing import TextIO

from mien.commands.watch.events import SourceLost, WatchEvent
from mien.core.text import printable

_MOST_LINES = 10_000
"""A few megabytes. With more waiting for the reader, the frames wait too."""
_WARNING_WAITS_S = 0.2


class Printer:
    """Writes lines in order, on a thread of its own."""

    def __init__(self) -> None:
        self._changed, self._lines = threading.Condition(), deque[tuple[TextIO, str]]()
        self.error: OSError | None = None
        """Why a line could not be written. Those that waited behind it were dropped."""

    def __len__(self) -> int:
        """The lines that are not yet written."""
        return len(self._lines)

    def add(self, stream: TextIO, line: str) -> None:
        with self._changed:
            self._lines.append((stream, line))
            if len(self._lines) == 1:
                threading.Thread(target=self._run, name="mien-printer", daemon=True).start()

    def wait(self, seconds: float) -> None:
        """Until every line is written, or for at most so long."""
        with self._changed:
            self._changed.wait_for(lambda: not self._lines, seconds)

    def _run(self) -> None:
        while True:
            try:
                _write(*self._lines[0])
            except OSError as error:
                self.error = error
            with self._changed:
                self._lines.popleft()
                if self.error:
                    self._lines.clear()
                if not self._lines:
                    self._changed.notify_all()
                    return


def _write(stream: TextIO, line: str) -> None:
    """Past the stream's buffer, whose lock a stalled write would hold while Python tries to exit."""
    file = getattr(stream.buffer, "raw", stream.buffer)
    data = (line + os.linesep).encode(stream.encoding, "backslashreplace")
    while data:
        data = data[file.write(data) :]


class Output:
    """Gives the webhook and standard output the events of all sources in one order."""

    def __init__(self, post: Callable[[WatchEvent], None] | None, *, as_json: bool) -> None:
        self._post, self._as_json, self._lock = post, as_json, threading.Lock()
        self._printer, self._stopping = Printer(), threading.Event()

    @property
    def is_closed(self) -> bool:
        return self._printer.error is not None

    @property
    def is_behind(self) -> bool:
        return len(self._printer) > 0

    def emit(self, event: WatchEvent) -> None:
        line = json.dumps(event.to_dict()) if self._as_json else printable(describe(event))
        with self._lock:
            if self._post:
                self._post(event)
            if sys.stdout and not self.is_closed:
                self._printer.add(sys.stdout, line)
        while len(self._printer) > _MOST_LINES and not self._stopping.wait(0.1):
            pass

    def stop_waiting(self) -> None:
        """From now on `emit` returns at once, however many lines wait."""
        self._stopping.set()

    def finish(self, patience_s: float) -> str | None:
        """Writes what is left. Returns why any was not, unless the reader has left as `head` does."""
        self._printer.wait(patience_s)
        if (error := self._printer.error) and not isinstance(error, BrokenPipeError):
            return f"Standard output cannot be written: {error.strerror}."
        if left := len(self._printer):
            return f"Standard output is not being read, so the last {left} events were not printed."
        return None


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


_warnings = Printer()


def warn(words: str) -> None:
    """On standard error, which may be closed, or go to the same stalled reader as the events."""
    if sys.stderr:
        _warnings.add(sys.stderr, printable(words))
        _warnings.wait(_WARNING_WAITS_S)
