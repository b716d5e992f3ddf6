"""One face over time: its baseline, posterior, actions, episodes and verdict."""

from dataclasses import dataclass, field

import numpy as np

from mien.arrays import Floats
from mien.face.motion import Motion
from mien.model import Model
from mien.options import SessionOptions
from mien.pipeline.clock import Step
from mien.pipeline.gesturing import Gesturing, shows_actions
from mien.pipeline.observe import ObservedFace
from mien.pipeline.report import report_face
from mien.pipeline.resting import against_baseline
from mien.results import BaselineStatus, Episode, Event, EventType, FaceResult, FaceSummary, Verdict
from mien.temporal.baseline import FoundBaseline, RestingFace
from mien.temporal.gain import Stillness
from mien.temporal.labelling import Labelling
from mien.temporal.levels import ActionLevels, against_rest
from mien.temporal.stretch import Stretch
from mien.temporal.verdict import decide, window_start
from mien.temporal.voting import vote

_WEIGHT_PER_FLAW = 0.6
"""A poor frame counts as a shorter look: it moves the posterior and the baseline less."""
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
    seen_s: float = 0.0
    posterior: list[float] = field(default_factory=list)
    given: RestingFace | None = None
    found: FoundBaseline = field(default_factory=FoundBaseline)
    stillness: Stillness = field(default_factory=Stillness)
    actions: ActionLevels | None = None
    gesturing: Gesturing | None = None
    episodes: list[Episode] = field(default_factory=list)

    @classmethod
    def begin(cls, face_id: int, motion: Motion, step: Step, classes: int) -> "Track":
        stretch = Stretch.begin(0, step.timestamp_ms, classes)
        return cls(face_id, motion, step.timestamp_ms, Labelling(stretch, [0.0] * classes))

    def advance(
        self, model: Model, options: SessionOptions, face: ObservedFace, step: Step, events: list[Event]
    ) -> FaceResult:
        """Read one more frame of this face. What begins or ends with it is added to `events`."""
        weight = _WEIGHT_PER_FLAW ** len(face.quality)
        embedding, baseline = against_baseline(
            model, self, face, weight * step.own_s, search=options.baseline == "auto"
        )
        likelihood = model.likelihood(embedding)
        evidence = (
            self._without_new_expressions(model, likelihood) if "covered" in face.quality else likelihood
        )
        if self.posterior:
            unseen_s = step.now_s - self.motion.seen_s
            posterior = model.filter.step(np.array(self.posterior), evidence, weight * unseen_s)
        else:
            posterior = model.filter.start(evidence)
        actions = self._follow_actions(model, face, step, baseline)
        intensity = model.intensity(embedding, posterior, actions)

        stretch, seconds = self._add_to_stretch(posterior, evidence, intensity, step)
        vote(
            stretch,
            embedding,
            evidence,
            seconds,
            rule=model.settings.vote,
            neutral=model.neutral,
            sequences=model.sequences,
        )
        self._change_label(model, options, step, events)
        gestures = None
        if options.gestures:
            self.gesturing = self.gesturing or Gesturing(self.id)
            gestures = self.gesturing.advance(options.gestures, face, actions, step, events)
        self.motion.move_to(face.region, step.now_s, step.own_s)
        self.seen_ms = step.timestamp_ms
        return report_face(
            model,
            face,
            face_id=self.id,
            label=self.labelling.current.label,
            embedding=embedding,
            likelihood=likelihood,
            posterior=posterior,
            intensity=intensity,
            actions=actions if options.actions else None,
            gestures=gestures,
            baseline=baseline,
            verdict=self.verdict(model, options),
            points=options.points,
        )

    def finish(self, model: Model, options: SessionOptions, events: list[Event]) -> FaceSummary:
        """The face has left: end what is under way. `labelling.spans` is then its whole account."""
        self.labelling.drop_rival()
        time_ms = self.labelling.all_time_ms()
        self._end_stretch(model, options, self.seen_ms, events)
        if self.gesturing:
            self.gesturing.finish(events)
        events.append(Event("face_lost", self.id, None, self.seen_ms))
        verdict = decide(self.labelling.spans, self._since_s(options), model.labels, model.neutral)
        assert verdict, "a face is seen in the window that ends at its last frame"
        return FaceSummary(
            id=self.id,
            posterior=model.by_label(self.posterior),
            verdict=verdict,
            time_ms=model.by_label(time_ms, 3),
            episodes=self.episodes,
            is_picture=self.motion.is_picture,
        )

    def summarize(self, model: Model, options: SessionOptions) -> FaceSummary:
        current, episodes = self.labelling.current, list(self.episodes)
        if current.label != model.neutral:
            episodes.append(Episode(model.labels[current.label], current.start_ms, current.peak_ms, None))
        time_ms = model.by_label(self.labelling.all_time_ms(), 3)
        return FaceSummary(
            id=self.id,
            posterior=model.by_label(self.posterior),
            verdict=self.verdict(model, options),
            time_ms=time_ms,
            episodes=episodes,
            is_picture=self.motion.is_picture,
        )

    def verdict(self, model: Model, options: SessionOptions) -> Verdict:
        spans = self.labelling.all_spans(model.neutral)
        verdict = decide(spans, self._since_s(options), model.labels, model.neutral)
        assert verdict, "a face is seen in the window that ends at its last frame"
        return verdict

    def _without_new_expressions(self, model: Model, likelihood: Floats) -> Floats:
        """A covered face may keep the expression that it had, or lose it, but not begin one."""
        if model.neutral is None:
            return likelihood
        kept = [model.neutral, self.labelling.current.label] if self.posterior else [model.neutral]
        evidence = np.full_like(likelihood, likelihood.min())
        evidence[kept] = likelihood[kept]
        evidence[model.neutral] += 1 - evidence.sum()
        return evidence

    def _add_to_stretch(
        self, posterior: Floats, likelihood: Floats, intensity: float, step: Step
    ) -> tuple[Stretch, float]:
        """Returns the stretch that the frame joined, and the seconds that it brought."""
        labelling, leader, likeliest = self.labelling, int(posterior.argmax()), int(likelihood.argmax())
        if not self.posterior:
            stretch, seconds, ms = labelling.current, max(step.own_s, _SHORTEST_LOOK_S), 0.0
            stretch.label = leader
        else:
            if step.sets_pace:
                labelling.current.lengthen_to(step.interval_s)
                self.seen_s = labelling.current.seconds
            looks_the_same = likeliest == labelling.latest.label and not self.motion.missed
            seconds, ms = step.credit(looks_the_same=looks_the_same)
            stretch = labelling.stretch_for(
                (leader, likeliest), step.timestamp_ms, self.seen_ms + step.own_ms
            )
        self.posterior, self.seen_s, labelling.end_s = posterior.tolist(), self.seen_s + seconds, step.now_s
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

    def _end_stretch(self, model: Model, options: SessionOptions, end_ms: float, events: list[Event]) -> None:
        ended = self.labelling.current
        if ended.announced:
            self.episodes.append(Episode(model.labels[ended.label], ended.start_ms, ended.peak_ms, end_ms))
            events.append(self._event("expression_ended", model, end_ms))
        self.labelling.close_current(model.neutral, self._since_s(options))

    def _follow_actions(
        self, model: Model, face: ObservedFace, step: Step, baseline: BaselineStatus
    ) -> Floats | None:
        if face.actions is None:
            return None
        actions = self.actions = self.actions or ActionLevels(face.actions.tolist())
        levels, change = actions.follow(face.actions, step.now_s - self.motion.seen_s)
        if change > _BLINK and not face.quality:
            self.motion.show_life()
        if baseline == "found" and self.labelling.latest.label == model.neutral and shows_actions(face):
            actions.learn_rest(levels, step.own_s)
        return against_rest(levels, self.given.actions if self.given else actions.rest)

    def _since_s(self, options: SessionOptions) -> float:
        return window_start(self.labelling.end_s, options.window_s)

    def _event(self, kind: EventType, model: Model, timestamp_ms: float) -> Event:
        current = self.labelling.current
        return Event(kind, self.id, model.labels[current.label], timestamp_ms, current.confidence)
