"""The page of `mien analyze --report`. It needs no other file and no network."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from mien.columns import Column
from mien.core.actions import FACS_UNITS
from mien.core.labels import NEUTRAL
from mien.core.options import VideoOptions
from mien.core.results import ModelInfo
from mien.reports.pages import render
from mien.reports.study import doubts
from mien.reports.study.axes import SPAN, Scale
from mien.reports.study.condition_charts import Chart, level_scale
from mien.reports.study.conditions import Condition, by_condition
from mien.reports.study.methods import methods_paragraph, provenance
from mien.reports.study.overview import charted
from mien.reports.study.recordings import StudyRecording
from mien.reports.study.timeline_chart import TimelineChart

_UNITS = {
    "valence": "score",
    "intensity": "level",
    "posterior": "probability",
    "gestures": "share of the time",
}


def write_report(
    path: Path,
    recordings: list[StudyRecording],
    *,
    design: Path | None,
    model: ModelInfo,
    options: VideoOptions,
    columns: Sequence[Column],
    problems: list[str],
) -> None:
    conditions = by_condition(trial for recording in recordings for trial in recording.trials)
    charts = _charts(conditions, columns)
    # One participant can lie far above the means, to which the other actions' scale is fitted.
    smile = [replace(chart, scale=Scale(0, 1)) for chart in charts["actions"] if chart.name == "smile"]
    page = render(
        "study.html",
        design=design,
        provenance=provenance(model, options),
        methods=methods_paragraph(model, options, recordings),
        problems=problems,
        recordings=recordings,
        worst_first=sorted(enumerate(recordings), key=lambda pair: pair[1].quality),
        participants={trial.participant for each in recordings if each.participants for trial in each.trials},
        conditions=conditions,
        charts=charts,
        headline_charts=charts["valence"] + smile,
        rates=[
            *(label for label in model.labels if label != NEUTRAL),
            *(f"gesture {name}" for name in options.gesture_names),
            "blinks",
        ],
        timelines={
            place: TimelineChart(each, model.labels)
            for place, each in enumerate(recordings)
            if each.length_ms
        },
        doubts=doubts,
        span=SPAN,
    )
    path.write_text(page, encoding="utf-8")


def _charts(conditions: list[Condition], columns: Sequence[Column]) -> defaultdict[str, list[Chart]]:
    """By the field of `FaceResult` that they show. A measure with no value at all has none."""
    names: defaultdict[str, dict[int, str]] = defaultdict(dict)
    for index, column in enumerate(charted(columns)):
        if any(each.overall.participants[index] for each in conditions):
            names[str(column.path[1])][index] = str(column.path[-1])
    charts = defaultdict(list)
    for field, members in names.items():
        scale = Scale(-1, 1) if field == "valence" else level_scale(conditions, list(members))
        for index, name in members.items():
            if field == "actions":
                chart = Chart(
                    name.replace("_", " "), f"level of AU {FACS_UNITS[name]}", index, scale, conditions
                )
            else:
                chart = Chart(name, _UNITS[field], index, scale, conditions)
            charts[field].append(chart)
    return charts
