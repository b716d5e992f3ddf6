"""What a sequence remembers of the faces that have left, and its verdict over all faces.

Faces that were never in view together may be one person, so they share a seat, and a seat has one verdict.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from mien.core.jsonable import Jsonable
from mien.core.model import Model
from mien.core.pipeline.track import Track
from mien.core.results import Episode, FaceSummary, GestureEpisode, SessionVerdict, Summary
from mien.core.temporal.verdict import ALWAYS, Span, condensed, decide, seconds_seen

ARCHIVE_LENGTH = 100_000
"""An hour of someone who blinks, nods and smiles every second would fill a tenth of it."""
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
class Finished(Jsonable):
    """An entry in a session's archive: one face that has gone, or one of its episodes or gestures."""

    face_id: int
    face: FaceSummary | None = None
    episode: Episode | None = None
    gesture: GestureEpisode | None = None


@dataclass(slots=True)
class History:
    faces: list[FaceSummary] = field(default_factory=list)
    faces_omitted: int = 0
    episodes_omitted: int = 0
    """Both count what has been handed over."""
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

    def hand_over(self, tracks: list[Track]) -> Iterator[Finished]:
        """Give up all that has ended, so that the state does not grow with the session."""
        for face in self.faces:
            self.faces_omitted += 1
            self.episodes_omitted += len(face.episodes) + len(face.gestures)
            yield Finished(face.id, face=face)
        self.faces.clear()
        for track in tracks:
            if track.episodes or track.gestures:
                ended = [Finished(track.id, episode=episode) for episode in track.episodes]
                ended += [
                    Finished(track.id, gesture=each) for each in track.gestures if each.end_ms is not None
                ]
                track.episodes, track.gestures = [], [each for each in track.gestures if each.end_ms is None]
                self.episodes_omitted += len(ended)
                yield from ended


def with_archive(summary: Summary, archive: Iterable[Finished]) -> Summary:
    """Puts what was handed over back into a summary of the state alone."""
    earlier = list(archive)
    faces = {each.face_id: each.face for each in earlier if each.face}
    summary.faces_omitted -= len(faces)
    summary.episodes_omitted -= sum(len(face.episodes) + len(face.gestures) for face in faces.values())
    faces = {
        face.id: replace(face, episodes=list(face.episodes), gestures=list(face.gestures))
        for face in (*faces.values(), *summary.faces)
    }
    for each in earlier:
        if each.face is None and (face := faces.get(each.face_id)):
            summary.episodes_omitted -= 1
            face.episodes += filter(None, [each.episode])
            face.gestures += filter(None, [each.gesture])
    for face in faces.values():
        face.episodes.sort(key=lambda episode: episode.start_ms)
        face.gestures.sort(key=lambda gesture: (gesture.start_ms, gesture.label))
    summary.faces = sorted(faces.values(), key=lambda face: (-round(sum(face.time_ms.values())), face.id))
    return summary
