"""What is measured, and how."""

import csv
import statistics
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from benchmarks.accuracy import rest
from benchmarks.accuracy.cameras import CAMERAS, dim_and_noisy
from benchmarks.accuracy.judges import NO_FACE, Mien, Peer, label_of, pixels
from benchmarks.accuracy.sets import Item, Sets
from mien.core.labels import LABELS, NEUTRAL
from mien.core.options import SessionOptions, StillChoices
from mien.core.pipeline.clock import Timing
from mien.core.pipeline.sequence import Sequence as FrameSequence
from mien.core.pipeline.still import observe_still
from mien.reports.evaluation.scores import Prediction, score

FPS = 30
_CLEAR = 0.6


@dataclass(frozen=True)
class Measure:
    name: str
    items: list[Item]
    outcomes: list
    sum_up: Callable[[list], str]


def against_peers(judge: Mien | Peer, sets: Sets) -> Iterator[Measure]:
    answers = judge.stills([item.last for item in sets.ck415])
    yield _scored("CK+ 415", sets.ck415, answers, _accuracy)
    yield _scored("CK+ 415, by class", sets.ck415, answers, _recalls)
    answers = judge.stills([item.last for item in sets.fer], cropped=True)
    yield _scored("FER+", sets.fer, answers, _accuracy)
    yield _scored("FER+, by class", sets.fer, answers, _recalls)
    yield _scored("CK+ 45, verdict", sets.ck45, [judge.verdict(_held(item)) for item in sets.ck45], _count)
    resting = [replace(item, paths=item.paths[:1], label=NEUTRAL) for item in sets.london]
    for name, items in (("London neutral", resting), ("London smiling", sets.london)):
        yield _scored(name, items, judge.stills([item.last for item in items]), _count)
    yield Measure(
        "Label changes a second", sets.clips, [judge.labels(item.paths) for item in sets.clips], _flicker
    )


def of_mien_alone(judge: Mien, sets: Sets) -> Iterator[Measure]:
    resting = [replace(item, label=NEUTRAL) for item in sets.london]
    yield _scored(
        "London neutral, with a baseline", resting, [_given(judge, item) for item in resting], _count
    )
    for baseline in ("off", "auto"):
        plays = [judge.play(_there_and_back(item), baseline=baseline) for item in sets.ck_pairs]
        at_apex = [label_of(play[2 * FPS - 1]) for play in plays]
        yield _scored(
            f"CK+ 309, apex after 1 s at rest, baseline {baseline}", sets.ck_pairs, at_apex, _accuracy
        )
    yield Measure("Delay in / out, CK+ 309", sets.ck_pairs, list(map(_delays, plays)), _median_delays)
    for name, items in (("clips", sets.clips), ("CK+ 45", sets.ck45)):
        verdicts = [_at_four_rates(judge, _held(item) if item.label else item.paths) for item in items]
        yield Measure(f"Same verdict at 5, 15, 30 and 60 fps, {name}", items, verdicts, _agreement)
    yield Measure(
        "Calibration error, FER+ held 1 s", sets.fer, [_belief(judge, item) for item in sets.fer], _ece
    )
    widths = [judge.analyzer.image(pixels(item.last)).faces[0].box.width for item in sets.ck415]
    for camera in CAMERAS:
        images = (camera(pixels(item.last), width) for item, width in zip(sets.ck415, widths, strict=True))
        answers = [label_of(judge.analyzer.image(image)) for image in images]
        yield _scored(f"CK+ 415, {camera.__name__.replace('_', ' ')}", sets.ck415, answers, _accuracy)


def of_sessions(judge: Mien, sets: Sets, london_people: Path) -> Iterator[Measure]:
    with london_people.open(encoding="utf-8") as file:
        groups = {row["face_id"]: (row["face_gender"], row["face_eth"]) for row in csv.DictReader(file)}
    for scenario in rest.scenarios(sets):
        outcomes = [rest.outcome_of(judge.analyzer, scenario.play(item)) for item in scenario.items]
        answers = [outcome.label if scenario.judges_end else outcome.verdict for outcome in outcomes]
        if scenario.items is sets.ck415:
            yield _scored(scenario.name, scenario.items, answers, _accuracy)
            yield _scored(f"{scenario.name}, by class", scenario.items, answers, _recalls)
        else:
            yield _scored(scenario.name, scenario.items, answers, _count_and_interval)
        if scenario.items is sets.speech:
            yield Measure("False episodes a minute of speech", scenario.items, outcomes, _episode_rate)
        elif scenario.name in rest.BY_GROUP:
            for group in sorted({group for both in groups.values() for group in both}):
                members = [index for index, item in enumerate(scenario.items) if group in groups[item.person]]
                if members:
                    items, given = (
                        [whole[index] for index in members] for whole in (scenario.items, answers)
                    )
                    yield _scored(f"{scenario.name}, {group}", items, given, _count_and_interval)
        if smiles := [index for index, item in enumerate(scenario.items) if item.label == "joy"]:
            items, shown = ([whole[index] for index in smiles] for whole in (scenario.items, outcomes))
            yield Measure(f"Intensity of the smiles of {scenario.name}", items, shown, _intensities)


def _held(item: Item) -> tuple[Path, ...]:
    return item.paths + (item.last,) * FPS


def _there_and_back(item: Item) -> list[Path]:
    return [item.paths[0]] * FPS + [item.last] * FPS + [item.paths[0]] * (FPS // 2)


def _given(judge: Mien, item: Item) -> str:
    """Each person has one neutral photo, so the frame is that photo mirrored, dim and noisy."""
    session, photo = judge.analyzer.session(), pixels(item.paths[0])
    session.set_baseline(photo)
    return label_of(session.frame(dim_and_noisy(photo[:, ::-1], 0)))


def _delays(play: list) -> tuple[float, float] | None:
    """For a clear change: ms from the last frame before the cut to the first with the new label."""
    rest, apex = play[FPS - 1].faces[0], play[2 * FPS - 1].faces[0]
    if (
        rest.label != NEUTRAL
        or apex.label == NEUTRAL
        or min(face.likelihood[face.label] for face in (rest, apex)) < _CLEAR
    ):
        return None
    labels = list(map(label_of, play))
    frames = (labels[FPS:].index(apex.label), [*labels[2 * FPS :], NEUTRAL].index(NEUTRAL))
    return tuple((count + 1) * 1000 / FPS for count in frames)


def _at_four_rates(judge: Mien, paths: Sequence[Path]) -> set[str]:
    return {
        judge.verdict([paths[index * FPS // fps] for index in range(len(paths) * fps // FPS)], fps)
        for fps in (5, 15, 30, 60)
    }


def _belief(judge: Mien, item: Item) -> tuple[float, bool]:
    """Sessions take no crops, so the crop's observation is handed to a sequence thirty times."""
    model = judge.analyzer.model
    sequence = FrameSequence(model, SessionOptions(fps=FPS))
    observed = observe_still(model.extractor, pixels(item.last), StillChoices(cropped=True))
    *_, result = (sequence.apply(observed, Timing()) for _ in range(FPS))
    face = result.faces[0]
    return face.posterior[face.label], face.label == item.label


def _scored(name: str, items: list[Item], answers: list[str], describe: Callable) -> Measure:
    predictions = [Prediction(index, item.label, answers[index]) for index, item in enumerate(items)]
    return Measure(name, items, predictions, lambda chosen: describe(score(chosen, (*LABELS, NO_FACE))))


def _accuracy(scored) -> str:
    low, high = scored.interval
    return f"{100 * scored.accuracy:.1f} ({100 * low:.0f}–{100 * high:.0f}) / {100 * scored.mean_recall:.1f}"


def _recalls(scored) -> str:
    return " ".join(f"{label[:3]} {100 * rate:.0f}" for label, rate in scored.recall.items())


def _count(scored) -> str:
    return f"{scored.correct} of {scored.count}"


def _count_and_interval(scored) -> str:
    low, high = scored.interval
    return f"{_count(scored)} ({100 * low:.0f}–{100 * high:.0f}%)"


def _episode_rate(outcomes: list[rest.Outcome]) -> str:
    episodes, minutes = sum(each.episodes for each in outcomes), sum(each.seconds for each in outcomes) / 60
    return f"{episodes / minutes:.2f} ({episodes} in {minutes:.1f} min)"


def _intensities(outcomes: list[rest.Outcome]) -> str:
    """The tenth, fiftieth and ninetieth percentiles."""
    return " / ".join(
        f"{level:.2f}" for level in np.percentile([each.intensity for each in outcomes], (10, 50, 90))
    )


def _flicker(plays: list[list[str]]) -> str:
    changes = sum(
        a != b for labels in plays for a, b in pairwise(label for label in labels if label != NO_FACE)
    )
    return f"{changes / (sum(map(len, plays)) / FPS):.2f}"


def _median_delays(delays: list) -> str:
    ins, outs = zip(*filter(None, delays), strict=True)
    return f"{statistics.median(ins):.0f} / {statistics.median(outs):.0f} ms ({len(ins)} clear changes)"


def _agreement(verdicts: list[set[str]]) -> str:
    return f"{sum(len(given) == 1 for given in verdicts)} of {len(verdicts)}"


def _ece(beliefs: list[tuple[float, bool]]) -> str:
    """Ten equal bins of the label's posterior."""
    confidence, right = np.array(beliefs).T
    gaps = np.bincount(np.minimum(confidence * 10, 9).astype(int), confidence - right)
    return f"{np.abs(gaps).sum() / len(beliefs):.3f}"
