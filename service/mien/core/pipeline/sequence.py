"""A sequence of frames: the one owner of their time, their faces and their verdict.

Every way in takes the same three steps for a frame: `plan`, then `observe` its pixels, then `apply`.
"""

from collections import deque
from dataclasses import dataclass, field

from mien.core.face.cuts import Shot
from mien.core.face.geometry import Fit
from mien.core.model import Model
from mien.core.options import SessionOptions
from mien.core.pipeline.clock import Clock, Step, Timing
from mien.core.pipeline.history import ARCHIVE_LENGTH, Finished, with_archive
from mien.core.pipeline.observe import ObservedFrame, Plan
from mien.core.pipeline.reuse import may_reuse
from mien.core.pipeline.roster import Pairs, People, Roster, has_left
from mien.core.pipeline.track import Track
from mien.core.results import BaselineResult, Event, FaceResult, FrameResult, SessionVerdict, Summary
from mien.core.temporal.baseline import FoundBaseline, RestingFace, UsualFace
from mien.core.temporal.gain import Stillness
from mien.core.temporal.verdict import window_start

_SEARCH_EVERY_S = 0.45
"""While there is room for a newcomer."""
_REFIT_EVERY_S = 1.81
"""A refit comes with a search, which keeps `faces_ignored` up to date. At the usual rates this falls between
two frames, so rounding does not decide which of them gets it, and it can be foreseen."""
SEARCH_MAY_WAIT_S = 0.2
"""For a frame that shows enough. A client hears that one is wanted a round trip after it falls due."""
_PEEK_EVERY_S = 0.155
"""Someone who sits down at a camera is greeted with no delay that they would notice."""
_BYSTANDERS = 3
"""Watched while a followed face may be only a picture, or someone is expected back among them."""


@dataclass(slots=True)
class State:
    """All that a sequence remembers. It is plain data, so that any worker can store it and go on."""

    clock: Clock = field(default_factory=Clock)
    frame_count: int = 0
    frames_dropped: int = 0
    search_due_s: float = 0.0
    refit_due_s: float = 0.0
    peek_due_s: float = 0.0
    shot: Shot = field(default_factory=Shot)
    people: People = field(default_factory=People)


class Sequence:
    """It reads no file, socket or clock: the same frames and times always give the same results."""

    def __init__(
        self, model: Model, options: SessionOptions, state: State | None = None, *, complete: bool = False
    ) -> None:
        """A `complete` sequence is a recording's: it accounts for all of its time, so its state grows."""
        self.model, self.options, self.state, self._complete = model, options, state or State(), complete
        self.archive = deque[Finished](maxlen=ARCHIVE_LENGTH)
        """What has ended and left the state. Only summaries need it."""

    def plan(self, timing: Timing) -> Plan:
        """Where the faces should be in this frame, and how hard to look for others."""
        step = self.state.clock.step_to(timing, self.options.fps)
        return self._plan_after(step.interval_s, follows_pause=step.follows_pause)

    def next_plan(self, frames_ahead: int = 1) -> Plan:
        """What the plan for a later frame will be, if frames come at the usual pace."""
        return self._plan_after(frames_ahead * self.state.clock.pace_s, follows_pause=False)

    def apply(self, frame: ObservedFrame, timing: Timing) -> FrameResult:
        """Advance by one frame."""
        state, events = self.state, list[Event]()
        frame_index = state.frame_count + state.frames_dropped + timing.dropped
        step, pairs = self._begin_frame(frame, timing, events)
        faces = {
            track.id: track.advance(self.model, self.options, face, step, events) for track, face in pairs
        }
        self._end_frame(frame, timing, step, pairs)
        return FrameResult(
            seq=step.seq,
            timestamp_ms=step.timestamp_ms,
            frame_index=frame_index if timing.frame_index is None else timing.frame_index,
            width=frame.width,
            height=frame.height,
            dropped=timing.dropped,
            faces_ignored=state.people.faces_ignored,
            faces=[faces[track.id] for track in state.people.tracks if track.id in faces],
            events=events,
            verdict=self._verdict(faces),
        )

    def scout(self, frame: ObservedFrame, timing: Timing) -> tuple[Step, Pairs]:
        """Advance by one frame only to follow its faces and find their baselines. It reports nothing."""
        step, pairs = self._begin_frame(frame, timing, [])
        for track, face in pairs:
            track.scout(self.model, self.options, face, step)
        self._end_frame(frame, timing, step, pairs)
        return step, pairs

    def finish(self) -> list[Event]:
        """End every track at its last frame, as when the camera has gone. Later faces start afresh."""
        events: list[Event] = []
        self._roster(self.state.clock.now_s, events).retire_all()
        return events

    def interrupt(self) -> list[Event]:
        """End what is under way, as `finish` does, but expect the faces back."""
        events: list[Event] = []
        self._roster(self.state.clock.now_s, events).set_all_aside()
        return events

    def summary(self) -> Summary:
        state, history = self.state, self.state.people.history
        faces = history.faces + [track.summarize(self.model, self.options) for track in self._known()]
        of_state = Summary(
            frame_count=state.frame_count,
            verdict=self._verdict(),
            faces=faces,
            episodes_omitted=history.episodes_omitted,
            faces_omitted=history.faces_omitted,
            options=self.options,
        )
        return with_archive(of_state, self.archive)

    def give_baseline(self, rest: RestingFace) -> BaselineResult:
        people = self.state.people
        face_id = people.places.give_baseline(rest, people.tracks, self.options.max_faces)
        if self.options.max_faces == 1 or rest.region is None:
            for track in people.away:
                track.given = None
        for track in people.tracks:
            track.reading = None
        return BaselineResult("given", face_id)

    def forget_baselines(self, face_id: int | None = None) -> None:
        """Those that were given: all of them, or the one that this face has."""
        places = self.state.people.places
        tracks = [track for track in self._known() if face_id in (None, track.id)]
        held = [track.given for track in tracks]
        places.baselines = [] if face_id is None else [rest for rest in places.baselines if rest not in held]
        for track in tracks:
            track.given = None

    def leave_manifold(self) -> None:
        """Drop what only made sense on the manifold of an earlier build of the model."""
        self.forget_baselines()
        for track in self._known():
            track.found, track.stillness, track.actions = FoundBaseline(), Stillness(), None
            track.usual, track.reading = UsualFace(lively_s=track.usual.lively_s), None
            track.labelling.current.trail = track.labelling.latest.trail = None

    def _begin_frame(self, frame: ObservedFrame, timing: Timing, events: list[Event]) -> tuple[Step, Pairs]:
        """Time the frame, and pair its faces with tracks."""
        state = self.state
        step = state.clock.step_to(timing, self.options.fps)
        roster = self._roster(step.now_s, events)
        if is_cut := self._is_cut(frame):
            roster.retire_all()
        if frame.plan.refit or is_cut:
            state.refit_due_s = step.now_s + (0 if is_cut else _REFIT_EVERY_S)
        elif frame.plan.refit_in_s is not None:
            state.refit_due_s = min(state.refit_due_s, step.now_s + frame.plan.refit_in_s)
        return step, roster.assign(frame, step)

    def _end_frame(self, frame: ObservedFrame, timing: Timing, step: Step, pairs: Pairs) -> None:
        state, people = self.state, self.state.people
        people.tracks.sort(key=lambda track: (track.motion.is_picture, -round(track.seen_s, 4), track.id))
        state.clock.advance(step, timing)
        state.frame_count += 1
        state.frames_dropped += timing.dropped
        if frame.plan.search:
            state.search_due_s = step.now_s + _SEARCH_EVERY_S
        if frame.ignored is not None:
            if frame.plan.search or frame.plan.peeks:
                state.peek_due_s = step.now_s + _PEEK_EVERY_S
            people.faces_ignored = frame.ignored + len(frame.faces) - len(pairs)
        for track, _ in pairs:
            track.had_company = people.faces_ignored > 0
        if not self._complete:
            self.archive += people.history.hand_over(self._known())

    def _plan_after(self, interval_s: float, *, follows_pause: bool) -> Plan:
        state, options, now_s = self.state, self.options, self.state.clock.now_s + interval_s
        tracks = [track for track in state.people.tracks if not has_left(track, now_s, follows_pause)]
        motions, refit = [track.motion for track in tracks], now_s >= state.refit_due_s
        is_claimed = state.people.is_claimed(now_s)
        has_room = is_claimed or sum(not motion.is_picture for motion in motions) < options.max_faces
        search_due_s = state.search_due_s + (0 if has_room else _REFIT_EVERY_S - _SEARCH_EVERY_S)
        due_s = min(state.refit_due_s, search_due_s)
        is_due, is_hidden = now_s >= due_s, any(motion.missed for motion in motions)
        may_give_way = is_claimed or (is_due and any(motion.home for motion in motions))
        return Plan(
            expected=[motion.expected(now_s) for motion in motions],
            max_faces=options.max_faces,
            search=is_due,
            refit=refit,
            bystanders=_BYSTANDERS if may_give_way or (is_hidden and state.people.faces_ignored) else 0,
            area=options.within,
            interval_s=interval_s,
            may_wait=now_s < due_s + SEARCH_MAY_WAIT_S,
            hidden=frozenset(index for index, motion in enumerate(motions) if motion.missed),
            peeks=not motions and now_s >= state.peek_due_s,
            readings={
                index: track.reading
                for index, track in enumerate(tracks)
                if track.reading
                and not (refit or track.motion.missed)
                and may_reuse(now_s - track.reading.taken_s, interval_s)
            },
            # The papers' models read every frame, as the papers do.
            keeps_readings=self.model.extractor.fit is Fit.QUICK and may_reuse(interval_s, interval_s),
        )

    def _is_cut(self, frame: ObservedFrame) -> bool:
        if frame.thumbnail is None:
            return False
        people = self.state.people
        regions = [face.region for face in frame.faces] + [track.motion.region for track in self._known()]
        if is_cut := self.state.shot.ends_at(frame.thumbnail, regions, frame.height / frame.width):
            people.places.pictures, people.places.bystanders = [], []
        return is_cut

    def _roster(self, now_s: float, events: list[Event]) -> Roster:
        return Roster(self.state.people, self.model, self.options, self._complete, now_s, events)

    def _known(self) -> list[Track]:
        """Those in view, and those who are expected back."""
        return [*self.state.people.tracks, *self.state.people.away]

    def _verdict(self, faces: dict[int, FaceResult] | None = None) -> SessionVerdict | None:
        """`faces` are the latest frame's. Someone who has always been alone has the verdict already."""
        history, known = self.state.people.history, self._known()
        if faces and len(known) == 1 and not (history.pools or known[0].motion.is_picture):
            return SessionVerdict.of(faces[known[0].id].verdict, face_id=known[0].id)
        return history.verdict(self.model, known, window_start(self.state.clock.now_s, self.options.window_s))
