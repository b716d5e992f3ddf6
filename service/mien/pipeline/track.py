"""One face over time: its baseline, posterior, episodes and verdict."""

from dataclasses import dataclass, field

import numpy as np

from mien.arrays import Floats
from mien.face.motion import Motion
from mien.model import Model
from mien.options import SessionOptions
from mien.pipeline.observe import Observation
from mien.pipeline.reading import Reading
from mien.results import BaselineStatus, Episode, Event, EventType, FaceResult, FaceSummary
from mien.temporal.baseline import FoundBaseline
from mien.temporal.episodes import OpenEpisode
from mien.temporal.filter import FRAME_S
from mien.temporal.sequences import Trail
from mien.temporal.verdict import Tally, add, decide, soft_vote

_WEIGHT_PER_FLAW = 0.6


@dataclass(slots=True)
class Moment:
    timestamp_ms: float
    elapsed_ms: float
    """Since the frame before, by the timestamps."""
    clock_s: float
    """The filter's time. It outruns the timestamps when untimed frames come faster than a camera's."""
    duration_s: float
    """Since the frame before, by that clock."""


@dataclass(slots=True)
class Track:
    id: int
    motion: Motion
    seen_ms: float
    """The timestamp of its latest sighting."""
    tally: Tally
    """Finished episodes, and neutral frames."""
    time_ms: list[float]
    seen_s: float = 0.0
    posterior: list[float] = field(default_factory=list)
    label: int | None = None
    given: list[float] | None = None
    found: FoundBaseline = field(default_factory=FoundBaseline)
    episode: OpenEpisode | None = None
    episodes: list[Episode] = field(default_factory=list)

    @classmethod
    def begin(cls, face_id: int, motion: Motion, timestamp_ms: float, classes: int) -> "Track":
        return cls(face_id, motion, timestamp_ms, Tally.empty(classes), [0.0] * classes)

    def advance(
        self, model: Model, options: SessionOptions, seen: Observation, moment: Moment, events: list[Event]
    ) -> FaceResult:
        is_new = self.label is None
        duration_s = FRAME_S if is_new else moment.duration_s
        reading = self._read(model, options, seen, moment.clock_s - self.motion.seen_s, duration_s)
        self.posterior, self.label = reading.posterior.tolist(), reading.label
        self.motion.move_to(seen.region, moment.clock_s)
        self.seen_ms = moment.timestamp_ms
        self.seen_s += duration_s
        self.time_ms[reading.label] += 0.0 if is_new else moment.elapsed_ms

        if self.episode and self.episode.label != reading.label:
            self.end_episode(model, events)
        if reading.label == model.neutral:
            self.tally.seconds[reading.label] += duration_s
            self.tally.posterior_seconds[reading.label] += duration_s * self.posterior[reading.label]
        else:
            episode = self._extend_episode(model, reading, duration_s)
            if not episode.announced and episode.has_lasted(options.min_episode_ms):
                episode.announced = True
                events.append(
                    self._event("expression_started", model.labels[episode.label], episode.start_ms)
                )
        verdict = decide(self.full_tally(), self.seen_s, model.labels, model.neutral)
        return reading.report(model, self.id, seen, verdict)

    def end_episode(self, model: Model, events: list[Event]) -> None:
        episode = self.episode
        # Without a neutral class there is nothing else that a short episode's frames could count as.
        if episode and (episode.announced or model.neutral is None):
            self.tally = self.full_tally()
        if episode and episode.announced:
            label = model.labels[episode.label]
            self.episodes.append(Episode(label, episode.start_ms, episode.peak_ms, self.seen_ms))
            events.append(self._event("expression_ended", label, self.seen_ms))
        self.episode = None

    def full_tally(self) -> Tally:
        """The tally, with the episode under way."""
        return self.tally + self.episode.tally() if self.episode else self.tally

    def summarize(self, model: Model) -> FaceSummary:
        episodes = list(self.episodes)
        if self.episode:
            label = model.labels[self.episode.label]
            episodes.append(Episode(label, self.episode.start_ms, self.episode.peak_ms, None))
        verdict = decide(self.full_tally(), self.seen_s, model.labels, model.neutral)
        return FaceSummary(
            self.id, model.by_label(self.posterior), verdict, model.by_label(self.time_ms, 3), episodes
        )

    def _read(
        self, model: Model, options: SessionOptions, seen: Observation, elapsed_s: float, duration_s: float
    ) -> Reading:
        # A poor frame counts as a shorter look: it moves the posterior and the baseline less.
        weight = _WEIGHT_PER_FLAW ** len(seen.quality)
        if options.baseline == "auto" and self.given is None:
            self._look_for_baseline(model, seen.embedding, weight * duration_s)
        embedding, baseline = self._apply_baseline(model, seen.embedding)
        likelihood = model.likelihood(embedding)
        if self.label is None:
            posterior = model.filter.start(likelihood)
        else:
            posterior = model.filter.step(np.array(self.posterior), likelihood, weight * elapsed_s)
        label = model.filter.choose(posterior, self.label)
        return Reading(
            embedding, likelihood, posterior, label, model.intensity(embedding, posterior), baseline
        )

    def _look_for_baseline(self, model: Model, embedding: Floats, duration_s: float) -> None:
        if model.baseline_finder:
            model.baseline_finder.observe(self.found, embedding, model.neutrality(embedding), duration_s)

    def _apply_baseline(self, model: Model, embedding: Floats) -> tuple[Floats, BaselineStatus]:
        if self.given is not None:
            return model.relative_to(embedding, self.given), "given"
        if self.found.point is not None:
            return model.relative_to(embedding, self.found.point, self.found.trust), "found"
        return embedding, "absent"

    def _extend_episode(self, model: Model, reading: Reading, duration_s: float) -> OpenEpisode:
        episode = self.episode = self.episode or OpenEpisode.begin(
            reading.label, self.seen_ms, len(model.labels)
        )
        episode.extend(self.posterior, reading.intensity, self.seen_ms, duration_s)
        if model.sequences:
            episode.trail = episode.trail or Trail()
            episode.trail.extend(reading.embedding, episode.seconds)
            episode.votes = [episode.seconds * share for share in model.sequences.vote(episode.trail)]
        elif model.settings.vote == "soft":
            episode.votes = add(
                episode.votes, soft_vote(reading.likelihood.tolist(), model.neutral), duration_s
            )
        else:
            episode.votes[reading.label] += duration_s
        return episode

    def _event(self, kind: EventType, label: str, timestamp_ms: float) -> Event:
        return Event(kind, self.id, label, timestamp_ms)
