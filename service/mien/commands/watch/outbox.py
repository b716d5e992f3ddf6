"""The events that wait for a webhook, and an account of those that it will never get."""

from collections import Counter, deque
from dataclasses import dataclass, field
from typing import Any, Literal

from mien.commands.watch.events import WatchEvent
from mien.core.jsonable import Jsonable
from mien.core.text import counted


@dataclass(slots=True)
class Dropped(Jsonable):
    type: Literal["events_dropped"] = "events_dropped"
    count: int = 0
    types: dict[str, int] = field(default_factory=dict)
    sources: list[str] = field(default_factory=list)
    time: str = ""
    """Of the earliest."""
    last_time: str = ""

    def add(self, event: WatchEvent) -> None:
        self.count += 1
        self.types = dict(Counter(self.types) + Counter([event.type]))
        self.sources = sorted({*self.sources, event.source})
        self.time, self.last_time = min(self.time or event.time, event.time), max(self.last_time, event.time)

    def __str__(self) -> str:
        types = ", ".join(f"{count:,} {kind}" for kind, count in self.types.items())
        return (
            f"{counted(self.count, 'event')} of {', '.join(self.sources)} "
            f"from {self.time} to {self.last_time}: {types}"
        )


class Outbox:
    """When it is full, the oldest start goes together with its end, so that what is left still pairs up."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self.events = deque[WatchEvent]()
        self.dropped = Dropped()

    def add(self, event: WatchEvent) -> None:
        self.events.append(event)
        while len(self.events) > self._limit and (places := self._oldest_pair()):
            for place in reversed(places):
                self.dropped.add(self.events[place])
                del self.events[place]

    def take(self) -> WatchEvent | Dropped:
        """The next to send. The receiver hears of a gap before the events that follow it."""
        if not self.dropped.count:
            return self.events.popleft()
        dropped, self.dropped = self.dropped, Dropped()
        return dropped

    def __bool__(self) -> bool:
        return bool(self.events or self.dropped.count)

    def _oldest_pair(self) -> tuple[int, int] | None:
        """The first to end, so a face outlasts its expressions. Unpaired events are few, as faces are."""
        starts: dict[tuple[Any, ...], int] = {}
        for place, event in enumerate(self.events):
            if event.is_start:
                starts[event.subject] = place
            elif event.subject in starts:
                return starts[event.subject], place
        return None
