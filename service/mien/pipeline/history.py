"""What a sequence remembers of the faces that have left."""

from dataclasses import dataclass, field

from mien.model import Model
from mien.pipeline.reading import credit
from mien.pipeline.track import Track
from mien.results import FaceSummary, SessionVerdict
from mien.temporal.verdict import Tally, decide

KEPT_FACES = 4
KEPT_EPISODES = 20


@dataclass(slots=True)
class History:
    faces: list[FaceSummary] = field(default_factory=list)
    faces_omitted: int = 0
    episodes_omitted: int = 0
    tally: Tally | None = None
    seen_s: float = 0.0
    longest: SessionVerdict | None = None
    longest_s: float = 0.0

    def retire(self, model: Model, track: Track) -> None:
        summary = track.summarize(model)
        self.faces.append(summary)
        self.tally = self.tally + track.tally if self.tally else track.tally
        self.seen_s += track.seen_s
        if track.seen_s > self.longest_s:
            self.longest, self.longest_s = credit(summary.verdict, track.id), track.seen_s

    def verdict(self, model: Model, tracks: list[Track], *, pooled: bool) -> SessionVerdict | None:
        """Of the longest-seen face, present or not; `pooled` counts every face's episodes as that one's."""
        leader = tracks[0] if tracks and tracks[0].seen_s > self.longest_s else None
        if pooled and self.tally and self.longest:
            tally = sum((track.full_tally() for track in tracks), self.tally)
            seen_s = self.seen_s + sum(track.seen_s for track in tracks)
            face_id = leader.id if leader else self.longest.face_id
            return credit(decide(tally, seen_s, model.labels, model.neutral), face_id)
        if leader:
            return credit(decide(leader.full_tally(), leader.seen_s, model.labels, model.neutral), leader.id)
        return self.longest

    def trim(self, tracks: list[Track]) -> None:
        """Forget the oldest faces and episodes, and count them."""
        while len(self.faces) > KEPT_FACES:
            self.faces_omitted += 1
            self.episodes_omitted += len(self.faces.pop(0).episodes)
        lists = [face.episodes for face in self.faces] + [track.episodes for track in tracks]
        for _ in range(sum(map(len, lists)) - KEPT_EPISODES * max(len(tracks), 1)):
            min(filter(None, lists), key=lambda episodes: episodes[0].start_ms).pop(0)
            self.episodes_omitted += 1
