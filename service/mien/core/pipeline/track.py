"""One face over time: its baseline, posterior, actions, episodes and verdict."""

from dataclasses import dataclass, field, replace

import numpy as np

from mien.core.arrays import Floats
from mien.core.face.looks import Appearance
from mien.core.face.motion import Motion
from mien.core.gestures.definitions import AWAY_DEGREES
from mien.core.gestures.matching import by_action
from mien.core.model import Model
from mien.core.options import SessionOptions
from mien.core.pipeline.account import Account, labelled_time
from mien.core.pipeline.clock import Step
from mien.core.pipeline.gesturing import Conduct, Gesturing, shows_actions
from mien.core.pipeline.observe import ObservedFace
from mien.core.pipeline.report import Belief, report_face
from mien.core.pipeline.resting import against_baseline
from mien.core.pipeline.reuse import Evidence, Reading
from mien.core.results import (
    Episode,
    Event,
    EventType,
    FaceResult,
    FaceSummary,
    GestureEpisode,
    Verdict,
)
from mien.core.temporal.attention import Attention
from mien.core.temporal.baseline import FoundBaseline, RestingFace, UsualFace, could_be_rest
from mien.core.temporal.gain import Stillness
from mien.core.temporal.levels import ActionLevels, against_rest
from mien.core.temporal.speech import Speech, is_speaking, mouth_opening
from mien.core.temporal.stretch import Labelling, Stretch, vote
from mien.core.temporal.verdict import decide, window_start

_WEIGHT_PER_FLAW = 0.6
"""A poor frame counts as a shorter look: it moves the posterior and the baseline less."""
_WEIGHT_UNREAD = 0.2
"""So an expression outlasts a hand that passes, and is given up once it has been hidden for half a second."""
_DISTRUST_OF_TALK = 0.6
"""A syllable shapes the mouth for a fifth of a second, so in conversation the filter must look for longer."""
_SHORTEST_LOOK_S = 0.001
"""For a face that is found in a frame with the same timestamp as the one before."""
_BLINK = 0.3
"""No noise moves an action this far from one frame to the next."""


@dataclass(slots=True)
class Track:
    id: int
    motion: Motion
    seen_ms: float
    """The timestamp of its latest frame."""
    labelling: Labelling
    seat: int = 1
    seen_s: float = 0.0
    frame_ms: float = 0.0
    """How long that frame lasts."""
    is_away: bool = False
    had_company: bool = False
    """When it was last seen, so was a face that had no place."""
    appearance: Appearance = field(default_factory=Appearance)
    reading: Reading | None = None
    evidence: Evidence | None = None
    posterior: list[float] = field(default_factory=list)
    given: RestingFace | None = None
    found: FoundBaseline = field(default_factory=FoundBaseline)
    stillness: Stillness = field(default_factory=Stillness)
    speech: Speech = field(default_factory=Speech)
    usual: UsualFace = field(default_factory=UsualFace)
    attention: Attention = field(default_factory=Attention)
    actions: ActionLevels | None = None
    gesturing: Gesturing | None = None
    episodes: list[Episode] = field(default_factory=list)
    gestures: list[GestureEpisode] = field(default_factory=list)
    account: Account | None = None
    """Only in a recording."""

    @classmethod
    def begin(cls, face_id: int, seat: int, motion: Motion, step: Step, classes: int) -> Track:
        stretch = Stretch.begin(0, step.timestamp_ms, classes)
        return cls(face_id, motion, step.timestamp_ms, Labelling(stretch, [0.0] * classes), seat)

    def advance(
        self, model: Model, options: SessionOptions, face: ObservedFace, step: Step, events: list[Event]
    ) -> FaceResult:
        """Read one more frame of this face. What begins or ends with it is added to `events`."""
        belief, read_s = self._believe(model, options, face, step)
        actions = self._follow_actions(model, face, step, read_s if belief.baseline == "found" else 0.0)
        intensity = model.intensity(belief.embedding, belief.posterior, actions) if face.readable else 0.0
        stretch, seconds = self._add_to_stretch(belief, intensity, step, readable=face.readable)
        vote(
            stretch,
            belief.embedding,
            belief.likelihood,
            seconds,
            rule=model.settings.vote,
            neutral=model.neutral,
            sequences=model.sequences,
        )
        self._change_label(model, options, step, events)
        gestures, degrees_away = None, self.attention.follow(face.turn, face.eyes, step.own_s)
        if options.gestures or self.account:
            conduct = Conduct(by_action(actions), degrees_away, is_speaking(belief.speaking))
        if self.account:
            self.account.blinking.advance(["blink"], face, conduct, step, blinks := list[Event]())
            self.account.note_blinks(blinks)
        if options.gestures:
            self.gesturing = self.gesturing or Gesturing(self.id)
            gestures = self.gesturing.advance(options.gestures, face, conduct, step, changes := list[Event]())
            self._note_gestures(changes, events)
        self._move_to(model, face, step)
        return report_face(
            model,
            face,
            belief,
            face_id=self.id,
            label=self.labelling.current.label,
            intensity=intensity,
            actions=actions if options.actions else None,
            gestures=gestures,
            on_screen=degrees_away < AWAY_DEGREES,
            verdict=self.verdict(model, options),
            points=options.points,
            time_ms=self._time_ms(model),
            peak_ms=self.labelling.current.peak_ms if self.labelling.current.announced else None,
        )

    def scout(self, model: Model, options: SessionOptions, face: ObservedFace, step: Step) -> None:
        """As much of `advance` as bears on the baseline, and on which faces are followed."""
        belief, _ = self._believe(model, options, face, step)
        self._follow_actions(model, face, step, 0.0)
        self.attention.follow(face.turn, face.eyes, step.own_s)
        self._add_to_stretch(belief, 0.0, step, readable=face.readable)
        self._change_label(model, options, step, [])
        self._move_to(model, face, step)

    def leave(self, model: Model, options: SessionOptions, events: list[Event]) -> None:
        """The face is gone: end what is under way, with its last frame."""
        self.labelling.drop_rival()
        current, end_ms = self.labelling.current, self.seen_ms
        if current.announced:
            # An episode may have needed that frame's own time to be long enough.
            end_ms = max(end_ms, min(current.start_ms + options.min_episode_ms, self._until_ms))
        self._end_stretch(model, options, end_ms, events, until_ms=self._until_ms)
        if self.gesturing:
            self.gesturing.finish(ends := list[Event]())
            self._note_gestures(ends, events)
        self.gesturing, self.speech, self.stillness, self.is_away = None, Speech(), Stillness(), True
        self.reading = self.evidence = None
        events.append(Event("face_lost", self.id, None, end_ms))

    def summarize(self, model: Model, options: SessionOptions) -> FaceSummary:
        labelling, episodes, account = self.labelling, list(self.episodes), self.account
        current, stretches = labelling.current, list(account.stretches) if account else None
        if not self.is_away and current.label != model.neutral:
            episodes.append(Episode(model.labels[current.label], current.start_ms, current.peak_ms, None))
        if not self.is_away and stretches is not None:
            whole, *rival = labelling.all_spans(model.neutral)[len(labelling.spans) :]
            end_ms = labelling.before_rival_ms if rival else self._until_ms
            stretches.append(labelled_time(current, whole, end_ms, model.labels))
            if labelling.rival:
                undecided = replace(labelling.rival, label=current.label)
                stretches.append(labelled_time(undecided, rival[0], self._until_ms, model.labels))
        return FaceSummary(
            id=self.id,
            posterior=model.by_label(self.posterior),
            verdict=self.verdict(model, options),
            time_ms=self._time_ms(model),
            episodes=episodes,
            is_picture=self.motion.is_picture,
            seat=self.seat,
            gestures=[replace(gesture) for gesture in self.gestures],
            stretches=stretches,
            blinks_ms=list(account.blinks_ms) if account else None,
        )

    def verdict(self, model: Model, options: SessionOptions) -> Verdict:
        spans = self.labelling.all_spans(model.neutral)
        verdict = decide(spans, self._since_s(options), model.labels, model.neutral)
        assert verdict, "a face is seen in the window that ends at its last frame"
        return verdict

    def _believe(
        self, model: Model, options: SessionOptions, face: ObservedFace, step: Step
    ) -> tuple[Belief, float]:
        """One step of the filter, on what the frame says against the baseline.

        Also returns the seconds that a new reading stands for, or 0 if the last one was reused.
        """
        unseen_s, readable, kept = step.now_s - self.motion.seen_s, face.readable, self.evidence
        speaking = self.speech.follow(mouth_opening(face.fit, face.actions) if readable else None, unseen_s)
        weight = _WEIGHT_PER_FLAW ** len(face.quality) if readable else _WEIGHT_UNREAD
        if face.reused and kept and (kept.baseline == "given") == bool(self.given):
            embedding: Floats = np.array(kept.embedding)
            likelihood: Floats = np.array(kept.likelihood)
            baseline, talking, read_s = kept.baseline, max(speaking, self.usual.liveliness), 0.0
            kept.reused_s = round(kept.reused_s + step.own_s, 6)
        else:
            read_s = step.own_s + (kept.reused_s if kept else 0.0)
            embedding, baseline = against_baseline(
                model, self, face, speaking, read_s, weight, search=options.baseline == "auto"
            )
            talking = max(speaking, self.usual.liveliness)
            likelihood = model.evidence(embedding, face.view, talking)
            self.evidence = (
                Evidence(embedding.round(4).tolist(), likelihood.round(7).tolist(), baseline)
                if face.shading
                else None
            )
        if not self._is_first_frame:
            weight *= 1 - _DISTRUST_OF_TALK * talking
            posterior = model.filter.step(np.array(self.posterior), likelihood, weight * unseen_s)
        else:
            posterior = model.filter.start(likelihood)
        return Belief(embedding, likelihood, posterior, baseline, round(speaking, 3)), read_s

    def _note_gestures(self, changes: list[Event], events: list[Event]) -> None:
        events += changes
        for change in changes:
            if change.type == "gesture_started":
                self.gestures.append(
                    GestureEpisode(change.label or "", change.timestamp_ms, None, change.confidence)
                )
            elif begun := next(
                (each for each in reversed(self.gestures) if each.label == change.label), None
            ):
                begun.end_ms, begun.confidence = change.timestamp_ms, change.confidence

    def _move_to(self, model: Model, face: ObservedFace, step: Step) -> None:
        self.motion.move_to(face.region, step.now_s, step.own_s)
        self.appearance.follow(face.sight)
        self.reading = face.reading(model, step.now_s)
        self.seen_ms, self.frame_ms, self.is_away = step.timestamp_ms, round(step.own_ms, 6), False

    @property
    def _is_first_frame(self) -> bool:
        """Of the face, or of its return."""
        return self.is_away or not self.posterior

    @property
    def _until_ms(self) -> float:
        return round(self.seen_ms + self.frame_ms, 6)

    def _time_ms(self, model: Model) -> dict[str, float]:
        return {
            label: round(ms, 3) for label, ms in zip(model.labels, self.labelling.all_time_ms(), strict=True)
        }

    def _add_to_stretch(
        self, belief: Belief, intensity: float, step: Step, *, readable: bool
    ) -> tuple[Stretch, float]:
        """Returns the stretch that the frame joined, and the seconds that it brought to the vote."""
        labelling, posterior = self.labelling, belief.posterior
        leader, likeliest = int(posterior.argmax()), int(belief.likelihood.argmax())
        if self._is_first_frame:
            stretch = labelling.current = Stretch.begin(leader, step.timestamp_ms, len(posterior))
            seconds, ms, stretch.uncounted_ms = max(step.own_s, _SHORTEST_LOOK_S), 0.0, round(step.own_ms, 6)
        else:
            if step.sets_pace:
                labelling.current.lengthen_to(step.interval_s)
                labelling.current.uncounted_ms = round(step.interval_ms, 6)
                self.seen_s = max(self.seen_s, step.interval_s)
            looks_the_same = likeliest == labelling.latest.label and not self.motion.missed
            seconds, ms = step.credit(looks_the_same=looks_the_same)
            stretch = labelling.stretch_for(
                (leader, likeliest), step.timestamp_ms, self.seen_ms + step.own_ms
            )
        self.posterior = posterior.round(7).tolist()
        self.seen_s, labelling.end_s = self.seen_s + seconds, step.now_s
        seconds *= readable
        stretch.extend(self.posterior, intensity, step.timestamp_ms, seconds=seconds, ms=ms)
        return stretch, seconds

    def _change_label(self, model: Model, options: SessionOptions, step: Step, events: list[Event]) -> None:
        self._announce(model, options, events)
        if self.labelling.rival_has_won(self.posterior, model.settings.filter.lead):
            self._end_stretch(model, options, self.labelling.before_rival_ms, events)
            self._announce(model, options, events)
            # A picture's label can drift while its baseline is found, but it does not begin to smile.
            if self.labelling.current.label != model.neutral:
                self.motion.show_life()

    def _announce(self, model: Model, options: SessionOptions, events: list[Event]) -> None:
        current = self.labelling.current
        if (
            not current.announced
            and current.label != model.neutral
            and current.has_lasted(options.min_episode_ms)
        ):
            current.announced = True
            events.append(self._event("expression_started", model, current.start_ms))

    def _end_stretch(
        self,
        model: Model,
        options: SessionOptions,
        end_ms: float,
        events: list[Event],
        until_ms: float | None = None,
    ) -> None:
        ended = self.labelling.current
        if ended.announced:
            self.episodes.append(Episode(model.labels[ended.label], ended.start_ms, ended.peak_ms, end_ms))
            events.append(self._event("expression_ended", model, end_ms))
        span = self.labelling.close_current(model.neutral, self._since_s(options))
        if self.account:
            self.account.stretches.append(labelled_time(ended, span, until_ms or end_ms, model.labels))

    def _follow_actions(self, model: Model, face: ObservedFace, step: Step, resting_s: float) -> Floats:
        """The frame may teach the actions' rest for so many seconds."""
        actions = self.actions = self.actions or ActionLevels(face.actions.tolist())
        levels, change = actions.follow(face.actions, step.now_s - self.motion.seen_s)
        if change > _BLINK and not face.quality:
            self.motion.show_life()
        if (
            resting_s
            and could_be_rest(face.actions, self.labelling.latest.label == model.neutral)
            and shows_actions(face)
            and not face.eyes_hidden
        ):
            actions.learn_rest(levels, resting_s)
        return against_rest(levels, self.given.actions if self.given else actions.rest)

    def _since_s(self, options: SessionOptions) -> float:
        return window_start(self.labelling.end_s, options.window_s)

    def _event(self, kind: EventType, model: Model, timestamp_ms: float) -> Event:
        current = self.labelling.current
        return Event(kind, self.id, model.labels[current.label], timestamp_ms, current.confidence)
