"""The cheap half: from a sequence's state and a frame's observations, to the next state and the result."""

from dataclasses import dataclass, field

from mien.face.geometry import Region
from mien.face.motion import Motion, match
from mien.model import Model
from mien.options import SessionOptions
from mien.pipeline.history import History
from mien.pipeline.observe import Observation, Plan, Sighting
from mien.pipeline.track import Moment, Track
from mien.results import Event, FrameResult, Summary

MAX_GAP_S = 1.0
"""A face that has been missing for longer than this starts afresh."""
MAX_PAUSE_S = 3.0
"""So does any face after this long with no frames at all."""
_SEARCH_EVERY_S = 0.45
"""While there is room for a newcomer."""
_REFIT_EVERY_S = 1.8
"""A refit comes with a search, which keeps `faces_ignored` up to date."""
_SAME_PLACE = 0.5


@dataclass(slots=True)
class WaitingBaseline:
    """A baseline that was given for a place where no face is being followed yet."""

    region: Region
    point: list[float]


@dataclass(slots=True)
class State:
    frame_count: int = 0
    clock_s: float = 0.0
    search_due_s: float = 0.0
    refit_due_s: float = 0.0
    last_id: int = 0
    faces_ignored: int = 0
    tracks: list[Track] = field(default_factory=list)
    """Longest seen first."""
    history: History = field(default_factory=History)
    baselines: list[WaitingBaseline] = field(default_factory=list)


def plan(state: State, options: SessionOptions, moment: Moment) -> Plan:
    now = moment.clock_s
    expected = [track.motion.expected(now) for track in state.tracks if not _has_left(track, now)]
    refit = now >= state.refit_due_s
    search = refit or (len(expected) < options.max_faces and now >= state.search_due_s)
    return Plan(expected, options.max_faces, search, refit)


def update(
    state: State, model: Model, options: SessionOptions, sighting: Sighting, moment: Moment, seq: int
) -> FrameResult:
    """Advance `state`, in place, by one frame."""
    events: list[Event] = []
    for track in [track for track in state.tracks if _has_left(track, moment.clock_s)]:
        _retire(state, model, track, events)
    sightings = _assign(state, model, options, sighting.observations, moment, events)
    faces = {track.id: track.advance(model, options, seen, moment, events) for track, seen in sightings}
    state.tracks.sort(key=lambda track: (-track.seen_s, track.id))
    state.frame_count += 1
    state.clock_s = moment.clock_s
    if sighting.plan.refit:
        state.refit_due_s = moment.clock_s + _REFIT_EVERY_S
    if sighting.plan.search:
        state.search_due_s = moment.clock_s + _SEARCH_EVERY_S
    if sighting.ignored is not None:
        state.faces_ignored = sighting.ignored + len(sighting.observations) - len(faces)
    return FrameResult(
        seq,
        moment.timestamp_ms,
        sighting.width,
        sighting.height,
        0,
        state.faces_ignored,
        [faces[track.id] for track in state.tracks if track.id in faces],
        events,
        state.history.verdict(model, state.tracks, pooled=options.max_faces == 1),
    )


def summarize(state: State, model: Model, options: SessionOptions) -> Summary:
    history = state.history
    faces = history.faces + [track.summarize(model) for track in state.tracks]
    faces.sort(key=lambda face: (-round(sum(face.time_ms.values())), face.id))
    verdict = history.verdict(model, state.tracks, pooled=options.max_faces == 1)
    return Summary(state.frame_count, verdict, faces, history.episodes_omitted, history.faces_omitted)


def give_baseline(state: State, options: SessionOptions, seen: Observation) -> int | None:
    """Returns the id of the track that took it, if any has yet."""
    baseline = WaitingBaseline(seen.region, seen.embedding.tolist())
    nearest = min(state.tracks, key=lambda track: track.motion.region.distance(seen.region), default=None)
    track = nearest if nearest and _belongs(baseline, nearest.motion.region, options) else None
    if track:
        track.given = baseline.point
    if options.max_faces == 1 or track is None:
        elsewhere = [other for other in state.baselines if not _belongs(other, seen.region, options)]
        state.baselines = [*elsewhere, baseline][-options.max_faces :]
    return track.id if track else None


def forget_baselines(state: State) -> None:
    state.baselines = []
    for track in state.tracks:
        track.given = None


def _assign(
    state: State,
    model: Model,
    options: SessionOptions,
    observations: list[Observation],
    moment: Moment,
    events: list[Event],
) -> list[tuple[Track, Observation]]:
    """Pair each observation with its track, beginning tracks for newcomers while there is room."""
    regions = [seen.region for seen in observations]
    matched = match([track.motion for track in state.tracks], regions, moment.clock_s)
    pairs = [(state.tracks[track], observations[index]) for track, index in matched.items()]
    missing = [track for index, track in enumerate(state.tracks) if index not in matched]
    for track in missing:
        track.motion.missed = True
    for seen in (seen for index, seen in enumerate(observations) if index not in matched.values()):
        if len(state.tracks) >= options.max_faces:
            # A hidden face keeps its place against bystanders, but a cut to a new scene need not wait.
            if not missing or state.faces_ignored:
                break
            _retire(state, model, missing.pop(), events)
        pairs.append((_begin(state, model, options, seen, moment), seen))
        events.append(Event("face_found", state.last_id, None, moment.timestamp_ms))
    return pairs


def _begin(state: State, model: Model, options: SessionOptions, seen: Observation, moment: Moment) -> Track:
    state.last_id += 1
    track = Track.begin(
        state.last_id, Motion(seen.region, moment.clock_s), moment.timestamp_ms, len(model.labels)
    )
    if baseline := next((given for given in state.baselines if _belongs(given, seen.region, options)), None):
        track.given = baseline.point
        if options.max_faces > 1:
            state.baselines.remove(baseline)
    state.tracks.append(track)
    return track


def _retire(state: State, model: Model, track: Track, events: list[Event]) -> None:
    track.end_episode(model, events)
    events.append(Event("face_lost", track.id, None, track.seen_ms))
    state.tracks.remove(track)
    state.history.retire(model, track)


def _has_left(track: Track, now_s: float) -> bool:
    return now_s - track.motion.seen_s > (MAX_GAP_S if track.motion.missed else MAX_PAUSE_S)


def _belongs(baseline: WaitingBaseline, region: Region, options: SessionOptions) -> bool:
    return options.max_faces == 1 or baseline.region.distance(region) < _SAME_PLACE
