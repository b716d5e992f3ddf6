"""Who is followed: pairs each face with its track, and keeps the place of someone who is out of view."""

import math
from dataclasses import dataclass, field

from mien.core.face.motion import Motion, match
from mien.core.model import Model
from mien.core.options import SessionOptions
from mien.core.pipeline.account import Account
from mien.core.pipeline.clock import Step
from mien.core.pipeline.gesturing import Gesturing
from mien.core.pipeline.history import History
from mien.core.pipeline.observe import ObservedFace, ObservedFrame
from mien.core.pipeline.places import Places
from mien.core.pipeline.track import Track
from mien.core.results import Event
from mien.core.temporal.verdict import window_start

_LONGEST_HIDDEN_S = 1.0
"""A face that has been missing for longer than this is reported lost."""
_HELD_S, _CLAIMED_S, _REMEMBERED_S = 3.0, 60.0, 300.0
"""After a face was last seen: how long bystanders are kept out of its place, how long it may take the place
back from one, and how long it keeps its id."""
_FEWEST_AWAY, _MOST_AWAY = 2, 8
"""Each takes as much room in the record as a face in view."""
_OWN_PLACE, _OWN_SIZE = 0.9, 1.6
"""Someone comes back within so many sides of their region, and this factor of its size."""

Pairs = list[tuple[Track, ObservedFace]]


@dataclass(slots=True)
class People:
    last_id: int = 0
    last_seat: int = 0
    faces_ignored: int = 0
    tracks: list[Track] = field(default_factory=list)
    """Longest seen first, and pictures last."""
    away: list[Track] = field(default_factory=list)
    """Lost, but expected back."""
    places: Places = field(default_factory=Places)
    history: History = field(default_factory=History)

    def is_claimed(self, now_s: float) -> bool:
        """Whether someone who is away could come back to a place that is held or was taken."""
        return any(
            now_s - track.motion.seen_s < _CLAIMED_S
            and (track.had_company or any(other.id > track.id for other in self.tracks))
            for track in self.away
        )


def has_left(track: Track, now_s: float, follows_pause: bool) -> bool:
    motion = track.motion
    return now_s - motion.seen_s > _LONGEST_HIDDEN_S if motion.missed else follows_pause


@dataclass(slots=True)
class Roster:
    """Changes `people` for one frame. What begins or ends is added to `events`."""

    people: People
    model: Model
    options: SessionOptions
    is_complete: bool
    now_s: float
    events: list[Event]

    def assign(self, frame: ObservedFrame, step: Step) -> Pairs:
        """Pair each face with its track, and begin tracks for newcomers while there is room."""
        people, tracks = self.people, self.people.tracks
        for track in [track for track in tracks if has_left(track, self.now_s, step.follows_pause)]:
            self._set_aside(track)
        for track in [track for track in people.away if self.now_s - track.motion.seen_s > _REMEMBERED_S]:
            self._retire(track)
        pairs = self._continue(frame.faces)
        missing = [track for track in tracks if not any(track is each for each, _ in pairs)]
        strangers = []
        for face in frame.faces:
            if not any(face is each for _, each in pairs):
                if back := self._welcome_back(face, missing, step):
                    pairs.append((back, face))
                else:
                    strangers.append((face, people.places.first_sight(face.region, self.now_s)))
        people.places.mark_pictures(tracks, [motion for _, motion in strangers])
        newcomers, bystanders = [], []
        for face, motion in sorted(strangers, key=lambda each: (each[1].is_picture, bool(each[1].home))):
            if self._make_room(motion, missing):
                newcomers.append(self._begin(face, motion, step))
                pairs.append((newcomers[-1], face))
            else:
                bystanders.append(face.region)
        if frame.plan.search:
            people.places.bystanders = bystanders
        # A bystander who stands in for someone is not measured against that one's rest.
        owners = {track.seat for track in people.away if track.given in people.places.baselines}
        people.places.hand_out_baselines(
            [each for each in tracks if each.seat in owners or not owners], newcomers
        )
        return [(track, face) for track, face in pairs if any(track is kept for kept in tracks)]

    def retire_all(self) -> None:
        for track in [*self.people.away, *self.people.tracks]:
            self._retire(track)

    def set_all_aside(self) -> None:
        for track in list(self.people.tracks):
            self._set_aside(track)

    def _continue(self, faces: list[ObservedFace]) -> Pairs:
        """The faces that go on where they were. One that has become someone else ends its track."""
        tracks, pairs, replaced = self.people.tracks, Pairs(), []
        matched = match([track.motion for track in tracks], [face.region for face in faces], self.now_s)
        for index, track in enumerate(tracks):
            face = faces[matched[index]] if index in matched else None
            if face and any(each is not track and _overlaps(each, face, self.now_s) for each in tracks):
                # One who passes behind another is partly the other.
                face.sight = None
            if face and not track.appearance.rules_out(face.sight):
                pairs.append((track, face))
                continue
            track.motion.missed = True
            replaced += [track] if face else []
        for track in replaced:
            self._set_aside(track)
        return pairs

    def _welcome_back(self, face: ObservedFace, missing: list[Track], step: Step) -> Track | None:
        """The track whose place this is, unless the face is plainly another or cannot be given room."""
        people = self.people
        known = [
            track
            for track in (*people.away, *missing)
            if _is_own_place(track.motion, face) and not track.appearance.rules_out(face.sight)
        ]
        if (
            track := min(known, key=lambda each: each.motion.region.distance(face.region), default=None)
        ) is None:
            return None
        if track.is_away:
            if len(people.tracks) >= self.options.max_faces and not self._evict_for(track, missing):
                return None
            people.away[:] = [each for each in people.away if each is not track]
            for other in people.tracks:
                # The two are now in view together, so they are two people.
                if other.seat == track.seat:
                    other.seat = self._new_seat()
            people.tracks.append(track)
            self.events.append(Event("face_found", track.id, None, step.timestamp_ms))
        missing[:] = [each for each in missing if each is not track]
        track.motion.resume_at(face.region)
        return track

    def _evict_for(self, track: Track, missing: list[Track]) -> bool:
        has_claim = self.now_s - track.motion.seen_s < _CLAIMED_S
        yielding = [
            each
            for each in self.people.tracks
            if each.motion.is_picture or each.motion.missed or (has_claim and each.id > track.id)
        ]
        if yielding:
            leaving = max(yielding, key=lambda each: (each.motion.is_picture, each.motion.missed, each.id))
            if leaving.seat == track.seat and not leaving.motion.missed:
                leaving.seat = self._new_seat()
            missing[:] = [each for each in missing if each is not leaving]
            self._set_aside(leaving, sparing=track)
        return bool(yielding)

    def _make_room(self, newcomer: Motion, missing: list[Track]) -> bool:
        people = self.people
        held = sum(self.now_s - track.motion.seen_s < _HELD_S for track in self._stood_beside(newcomer))
        if len(people.tracks) + held < self.options.max_faces:
            return True
        if newcomer.is_picture:
            return False
        leaving = next((track for track in people.tracks if track.motion.is_picture), None)
        # A hidden face keeps its place against bystanders, but not against the only face in view.
        if leaving is None and missing and not people.faces_ignored:
            leaving = missing[-1]
        if leaving:
            missing[:] = [track for track in missing if track is not leaving]
            self._set_aside(leaving)
        return leaving is not None

    def _stood_beside(self, newcomer: Motion) -> list[Track]:
        """Those who are away, and last had a bystander who may be this one."""
        return [
            track
            for track in self.people.away
            if track.had_company and track.motion.region.distance(newcomer.region) > _OWN_PLACE / 2
        ]

    def _begin(self, face: ObservedFace, motion: Motion, step: Step) -> Track:
        people = self.people
        beside = (*people.tracks, *self._stood_beside(motion))
        taken = {track.seat for track in beside if not track.motion.is_picture}
        seat = next((seat for seat in range(1, people.last_seat + 1) if seat not in taken), None)
        people.last_id += 1
        track = Track.begin(people.last_id, seat or self._new_seat(), motion, step, len(self.model.labels))
        if face.foreseen:
            point = self.model.with_actions(face.embedding(self.model), face.actions)
            track.found, track.usual, track.attention = face.foreseen.beginning(point)
        if self.is_complete:
            track.account = Account(Gesturing(track.id))
        people.tracks.append(track)
        self.events.append(Event("face_found", track.id, None, step.timestamp_ms))
        return track

    def _new_seat(self) -> int:
        self.people.last_seat += 1
        return self.people.last_seat

    def _set_aside(self, track: Track, sparing: Track | None = None) -> None:
        """A picture is not expected back. Past the limit, whoever was seen least is forgotten."""
        people = self.people
        if track.motion.is_picture:
            return self._retire(track)
        track.leave(self.model, self.options, self.events)
        track.motion.missed = True
        people.tracks[:] = [each for each in people.tracks if each is not track]
        people.away.append(track)
        others = [each for each in people.away if each is not sparing]
        if len(others) > min(max(self.options.max_faces, _FEWEST_AWAY), _MOST_AWAY):
            self._retire(min(others[:-1], key=lambda each: each.seen_s))
        return None

    def _retire(self, track: Track) -> None:
        people = self.people
        if not track.is_away:
            track.leave(self.model, self.options, self.events)
        for tracks in (people.tracks, people.away):
            tracks[:] = [each for each in tracks if each is not track]
        summary = track.summarize(self.model, self.options)
        people.history.add(track, summary, window_start(self.now_s, self.options.window_s))


def _overlaps(track: Track, face: ObservedFace, now_s: float) -> bool:
    return track.motion.expected(now_s).distance(face.region) < _OWN_PLACE


def _is_own_place(motion: Motion, face: ObservedFace) -> bool:
    is_own_size = abs(math.log(face.region.size / motion.region.size)) < math.log(_OWN_SIZE)
    return is_own_size and motion.region.distance(face.region) < _OWN_PLACE
