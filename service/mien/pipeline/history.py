"""What a sequence remembers of the faces that have left, and its verdict over all faces."""

from dataclasses import dataclass, field

from mien.model import Model
from mien.pipeline.track import Track
from mien.results import FaceSummary, SessionVerdict
from mien.temporal.verdict import ALWAYS, Span, condensed, decide, seconds_seen

KEPT_FACES = 4
KEPT_EPISODES = 20
_CONTENDERS_IN_A_WINDOW = 3
"""The face that was seen longest can leave a window before one that was seen less."""


@dataclass(slots=True)
class Contender:
    """A face that has left, and may still give the verdict or lend it its id."""

    id: int
    spans: list[Span]


@dataclass(slots=True)
class History:
    faces: list[FaceSummary] = field(default_factory=list)
    faces_omitted: int = 0
    episodes_omitted: int = 0
    contenders: list[Contender] = field(default_factory=list)
    pool: list[Span] = field(default_factory=list)
    """The accounts of all who have left, where one face is followed at a time."""

    def add(self, track: Track, summary: FaceSummary, since_s: float, *, pooled: bool) -> None:
        self.faces.append(summary)
        if track.motion.is_picture:
            return
        spans = track.labelling.spans
        if pooled:
            self.pool = condensed(self.pool + spans, since_s)
            # Only its length is needed to choose the id.
            spans = condensed(spans, ALWAYS)
        contenders = [*self.contenders, Contender(track.id, spans)]
        kept = 1 if since_s == ALWAYS else _CONTENDERS_IN_A_WINDOW
        self.contenders = sorted(contenders, key=lambda face: _standing(face, since_s))[:kept]

    def verdict(
        self, model: Model, tracks: list[Track], since_s: float, *, pooled: bool
    ) -> SessionVerdict | None:
        """Of the longest-seen person, present or not; `pooled` counts everyone's episodes as that one's."""
        present = [
            Contender(track.id, track.labelling.all_spans(model.neutral))
            for track in (tracks[:1] if since_s == ALWAYS else tracks)
            if not track.motion.is_picture
        ]
        faces = self.contenders + present
        if not faces:
            return None
        leader = min(faces, key=lambda face: _standing(face, since_s)) if len(faces) > 1 else faces[0]
        spans = self.pool + [span for face in present for span in face.spans] if pooled else leader.spans
        verdict = decide(spans, since_s, model.labels, model.neutral)
        return SessionVerdict.of(verdict, face_id=leader.id) if verdict else None

    def trim(self, tracks: list[Track]) -> None:
        """Forget the oldest faces and episodes, and count them."""
        while len(self.faces) > KEPT_FACES:
            self.faces_omitted += 1
            self.episodes_omitted += len(self.faces.pop(0).episodes)
        lists = [face.episodes for face in self.faces] + [track.episodes for track in tracks]
        for _ in range(sum(map(len, lists)) - KEPT_EPISODES * max(len(tracks), 1)):
            min(filter(None, lists), key=lambda episodes: episodes[0].start_ms).pop(0)
            self.episodes_omitted += 1


def _standing(face: Contender, since_s: float) -> tuple[float, int]:
    """Least for the face that was seen longest, and of equals the first."""
    return -round(seconds_seen(face.spans, since_s), 4), face.id
