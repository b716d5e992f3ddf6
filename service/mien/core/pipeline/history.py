"""What a sequence remembers of the faces that have left, and its verdict over all faces.

Faces that were never in view together may be one person, so they share a seat, and a seat has one verdict.
"""

from collections import defaultdict
from dataclasses import dataclass, field

from mien.core.model import Model
from mien.core.pipeline.track import Track
from mien.core.results import FaceSummary, SessionVerdict
from mien.core.temporal.verdict import ALWAYS, Span, condensed, decide, seconds_seen

KEPT_FACES = 4
KEPT_EPISODES = 20
_KEPT_SEATS = 3
"""One that was seen less can still overtake the first, when its next face comes or as a window moves on."""


@dataclass(slots=True)
class Pool:
    """The account of a seat's faces that have left."""

    seat: int
    face_id: int
    face_s: float
    """Which of them was seen longest, and for how long."""
    spans: list[Span]


@dataclass(slots=True)
class History:
    faces: list[FaceSummary] = field(default_factory=list)
    faces_omitted: int = 0
    episodes_omitted: int = 0
    pools: list[Pool] = field(default_factory=list)

    def add(self, track: Track, summary: FaceSummary, since_s: float) -> None:
        self.faces.append(summary)
        if track.motion.is_picture:
            return
        pool = next((pool for pool in self.pools if pool.seat == track.seat), None)
        if pool is None:
            self.pools.append(pool := Pool(track.seat, track.id, 0.0, []))
        if round(track.seen_s, 4) > pool.face_s or not seconds_seen(pool.spans, since_s):
            pool.face_id, pool.face_s = track.id, round(track.seen_s, 4)
        pool.spans = condensed(pool.spans + track.labelling.spans, since_s)
        self.pools.sort(key=lambda each: -seconds_seen(each.spans, since_s))
        del self.pools[_KEPT_SEATS:]

    def verdict(self, model: Model, tracks: list[Track], since_s: float) -> SessionVerdict | None:
        """Of the seat that was seen longest. `tracks` are all that are in view or expected back."""
        people = [track for track in tracks if not track.motion.is_picture]
        seconds, faces = defaultdict[int, float](float), defaultdict[int, list[tuple[float, int]]](list)
        for pool in self.pools:
            seconds[pool.seat] += (seen_s := seconds_seen(pool.spans, since_s))
            faces[pool.seat].append((-min(pool.face_s, round(seen_s, 4)), pool.face_id))
        for track in people:
            seen_s = (
                track.seen_s
                if since_s == ALWAYS
                else seconds_seen(track.labelling.all_spans(model.neutral), since_s)
            )
            seconds[track.seat] += seen_s
            faces[track.seat].append((-round(seen_s, 4), track.id))
        if not seconds:
            return None
        seat = min(seconds, key=lambda each: (-round(seconds[each], 4), each))
        spans = [span for pool in self.pools if pool.seat == seat for span in pool.spans]
        spans += [
            span
            for track in people
            if track.seat == seat
            for span in track.labelling.all_spans(model.neutral)
        ]
        verdict = decide(spans, since_s, model.labels, model.neutral)
        return SessionVerdict.of(verdict, face_id=min(faces[seat])[1]) if verdict else None

    def trim(self, tracks: list[Track], in_view: int) -> None:
        """Forget the oldest faces and episodes, and count them."""
        while len(self.faces) > max(KEPT_FACES - (len(tracks) - in_view), 0):
            self.faces_omitted += 1
            self.episodes_omitted += len(self.faces.pop(0).episodes)
        lists = [face.episodes for face in self.faces] + [track.episodes for track in tracks]
        for _ in range(sum(map(len, lists)) - KEPT_EPISODES * max(in_view, 1)):
            min(filter(None, lists), key=lambda episodes: episodes[0].start_ms).pop(0)
            self.episodes_omitted += 1
