"""One page on a whole run. It needs no other file and no network."""

import math
from collections.abc import Iterable, Mapping, Sequence
from importlib import metadata, resources
from pathlib import Path
from string import Template

from mien.columns import Column
from mien.core.actions import FACS_UNITS
from mien.core.labels import NEUTRAL, colour_of
from mien.core.options import VideoOptions
from mien.core.results import ModelInfo
from mien.core.text import counted
from mien.reports.study import doubts
from mien.reports.study.condition_charts import Scale, Title, by_participant, over_time
from mien.reports.study.conditions import Condition, by_condition
from mien.reports.study.markup import condition_style, duration, key_of, signed, swatch, table, text
from mien.reports.study.methods import methods_paragraph
from mien.reports.study.overview import charted
from mien.reports.study.recordings import Recording
from mien.reports.study.timeline_chart import BACKGROUND, GAP_COLOUR, GESTURE_COLOUR, UNREAD_COLOUR, timeline

_GROUP_TITLES = {
    "posterior": "Expressions",
    "actions": "Facial actions",
    "gestures": "Gestures, as a share of the time",
}
_IN_THE_TABLE = ("valence", "intensity", "posterior")
_QUALITY_HEADINGS = (
    *("recording", "doubts", "participant", "length", "tracked"),
    *(
        "worst window",
        "longest gap",
        "hard to read",
        "readable",
        "speaking",
        "on screen",
        "tracks",
        "baseline",
    ),
)
_VALENCE = Scale(-1, 1)


def write_report(
    path: Path,
    recordings: list[Recording],
    *,
    design: Path | None,
    model: ModelInfo,
    options: VideoOptions,
    columns: Sequence[Column],
    problems: list[str],
) -> None:
    conditions = by_condition(trial for recording in recordings for trial in recording.trials)
    # A model without joy has no valence, and `--no-actions` leaves those empty.
    measures = {
        index: column
        for index, column in enumerate(charted(columns))
        if any(each.overall.participants[index] for each in conditions)
    }
    page = Template(resources.files(__package__).joinpath("report.html").read_text("utf-8")).substitute(
        title=text(f"Facial expressions in {design.name}" if design else "Facial expressions"),
        method=text(_method(model, options)),
        methods=text(methods_paragraph(model, _method(model, options), recordings)),
        tiles=_tiles(recordings, conditions),
        problems=_problems(problems),
        means=_means(conditions, measures) if measures else "<p>No readable face was found.</p>",
        rates=_rates(conditions, model.labels, options.gesture_names)
        if any(map(_has_time, recordings))
        else "",
        figures=_figures(conditions, measures, has_time=any(map(_has_time, recordings))),
        quality=_quality(recordings),
        least_tracked=f"{doubts.LEAST_TRACKED:.0%}",
        most_flawed=f"{doubts.MOST_FLAWED:.0%}",
        most_with_others=f"{doubts.MOST_WITH_OTHERS:.0%}",
        timelines=_timelines(recordings, conditions, model.labels, options),
    )
    path.write_text(page, encoding="utf-8")


def _method(model: ModelInfo, options: VideoOptions) -> str:
    chosen = options.model_dump(exclude={"model", "gestures"}, exclude_defaults=True)
    settings = [
        f"{name} {value:g}" if type(value) is float else f"{name} {value}" for name, value in chosen.items()
    ]
    settings += [f"gestures {' + '.join(options.gesture_names)}"] if options.gestures else []
    program = (
        f"Analysed by mien {metadata.version('mien')} with the model {model.name} (version {model.version})"
    )
    return program + (f". Options: {', '.join(settings)}." if settings else ", and default options.")


def _tiles(recordings: list[Recording], conditions: list[Condition]) -> str:
    frames = sum(each.tracking.frames for each in recordings)
    found = sum(each.tracking.seen.found for each in recordings)
    people = {trial.participant for each in recordings if each.participants for trial in each.trials}
    length_ms = sum(each.extent.end_ms - each.extent.start_ms for each in recordings)
    doubtful = sum(bool(each.doubts) for each in recordings)
    counts = {
        "recording": len(recordings),
        "participant": len(people),
        "condition": sum(bool(each.name) for each in conditions),
    }
    tiles = [counted(count, noun).split(" ") for noun, count in counts.items() if count]
    tiles += [[duration(length_ms), "recorded"]] if length_ms else []
    tiles += [[_percent(found / frames), "of frames have a face"]] if frames else []
    tiles += [[f"{doubtful:,}", '<a href="#quality">to check</a>']]
    return "".join(f"<li><b>{figure}</b> {words}</li>" for figure, words in tiles)


def _problems(problems: list[str]) -> str:
    items = "".join(f"<li>{text(problem)}</li>" for problem in problems)
    opening = "<h2>Left out</h2><p>These have no results, and are in none of the figures.</p>"
    return f'<section class="problems">{opening}<ul>{items}</ul></section>' if problems else ""


def _means(conditions: list[Condition], measures: Mapping[int, Column]) -> str:
    shown = [
        index for field in _IN_THE_TABLE for index, column in measures.items() if column.path[1] == field
    ]
    rows = [
        [
            swatch(condition_style(place)[0]) + text(each.title),
            f"{int(each.overall.participants.max())}<small>{counted(each.trials, 'row')}</small>",
            *(_estimate(each.overall.mean[index], each.overall.margin[index]) for index in shown),
            ", ".join(f"{count}&nbsp;{text(label)}" for label, count in each.verdicts.most_common()),
        ]
        for place, each in enumerate(conditions)
    ]
    names = [text(measures[index].name) for index in shown]
    return table(["condition", "participants", *names, "verdicts"], rows, "means")


def _rates(conditions: list[Condition], labels: Sequence[str], gestures: Sequence[str]) -> str:
    names = [
        *(label for label in labels if label != NEUTRAL),
        *(f"gesture {name}" for name in gestures),
        "blinks",
    ]
    rows = [
        [
            swatch(condition_style(place)[0]) + text(each.title),
            *(_estimate(*pair, digits=1) for pair in zip(each.rates.mean, each.rates.margin, strict=True)),
        ]
        for place, each in enumerate(conditions)
    ]
    opening = "<h3>Counts a minute</h3><p>Episodes, gestures and blinks, for each minute in view.</p>"
    return opening + table(["condition", *map(text, names)], rows, "rates")


def _estimate(mean: float, margin: float, digits: int = 2) -> str:
    interval = "&nbsp;" if math.isnan(margin) else f"±{margin:.{digits}f}"
    return "–" if math.isnan(mean) else f"{signed(mean, digits)}<small>{interval}</small>"


def _figures(conditions: list[Condition], measures: Mapping[int, Column], *, has_time: bool) -> str:
    groups: dict[str, list[int]] = {}
    for index, column in measures.items():
        field = str(column.path[1])
        groups.setdefault("posterior" if field == "intensity" else field, []).append(index)
    parts = []
    for index in groups.pop("valence", []):
        line = (
            over_time(Title("valence", "over time"), conditions, index, _VALENCE, height=260)
            if has_time
            else ""
        )
        dots = by_participant(Title("valence", "of each participant"), conditions, index, _VALENCE)
        parts.append(f'<h3>Valence</h3><div class="pair">{line}{dots}</div>')
    for field, indices in groups.items():
        scale = Scale.of_levels(conditions, indices)
        figures = (
            over_time(_title(measures[index]), conditions, index, scale, height=140)
            if has_time
            else by_participant(_title(measures[index]), conditions, index, Scale(0, 1))
            for index in sorted(indices, key=lambda index: measures[index].path[1] == "intensity")
        )
        parts.append(f'<h3>{_GROUP_TITLES.get(field, field)}</h3><div class="grid">{"".join(figures)}</div>')
    switches = (
        (each.title, condition_style(place)[0], f'<input type="checkbox" checked value="c{place}">')
        for place, each in enumerate(conditions)
    )
    return (_legend(switches) if has_time and len(conditions) > 1 else "") + "".join(parts)


def _title(column: Column) -> Title:
    name = str(column.path[-1])
    return (
        Title(name.replace("_", " "), f"AU {FACS_UNITS[name]}")
        if column.path[1] == "actions"
        else Title(name)
    )


def _quality(recordings: list[Recording]) -> str:
    rows = []
    for place, each in sorted(enumerate(recordings), key=lambda pair: pair[1].standing):
        tracking, seen, worst, name = each.tracking, each.tracking.seen, each.worst_window, text(each.name)
        rows.append(
            [
                _portrait(each) + (f'<a href="#recording-{place}">{name}</a>' if _has_time(each) else name),
                _tags(each) or '<span class="quiet">none</span>',
                text(each.participants) or "–",
                duration(each.extent.end_ms - each.extent.start_ms) if _has_time(each) else "still",
                _percent(seen.found / tracking.frames),
                "–" if worst is None else _percent(worst),
                duration(tracking.longest_gap_ms) if tracking.longest_gap_ms else "–",
                *(_part(frames, seen.found) for frames in (seen.flawed, seen.readable)),
                *(_part(frames, seen.found * _has_time(each)) for frames in (seen.speaking, seen.on_screen)),
                str(tracking.tracks),
                tracking.baseline,
            ]
        )
    return table(_QUALITY_HEADINGS, rows, "quality")


def _timelines(
    recordings: list[Recording], conditions: list[Condition], labels: Sequence[str], options: VideoOptions
) -> str:
    colours = {each.name: condition_style(place)[0] for place, each in enumerate(conditions)}
    key = [(label, BACKGROUND if label == NEUTRAL else colour_of(label, labels)) for label in labels]
    key += [
        ("not readable", UNREAD_COLOUR),
        ("no face", GAP_COLOUR),
        *[("gesture", GESTURE_COLOUR)] * bool(options.gestures),
    ]
    figures = []
    for place, each in enumerate(recordings):
        if _has_time(each):
            who = f'<span class="quiet">{text(each.participants)}</span>'
            caption = f"{_portrait(each)}{text(each.name)} {who} {_tags(each)}"
            figures.append(
                f'<div id="recording-{place}">{timeline(each, labels, colours, caption, key_of(key))}</div>'
            )
    legend = _legend((name, colour, "") for name, colour in key)
    return legend + "".join(figures) if figures else "<p>Still pictures have no timeline.</p>"


def _legend(entries: Iterable[tuple[str, str, str]]) -> str:
    """Each is a name, a colour, and a control or nothing."""
    items = (
        f"<li><label>{control}{swatch(colour)}{text(name)}</label></li>" for name, colour, control in entries
    )
    return f'<ul class="legend">{"".join(items)}</ul>'


def _tags(recording: Recording) -> str:
    return " ".join(f'<span class="tag">{doubt.replace("_", " ")}</span>' for doubt in recording.doubts)


def _portrait(recording: Recording) -> str:
    source = f"data:image/jpeg;base64,{recording.portrait}"
    return (
        f'<img class="portrait" alt="The face that was followed" src="{source}">'
        if recording.portrait
        else ""
    )


def _has_time(recording: Recording) -> bool:
    return recording.extent.end_ms > recording.extent.start_ms


def _part(frames: int, among: int) -> str:
    return _percent(frames / among) if among else "–"


def _percent(share: float) -> str:
    """Rounded down, so that 100% means all."""
    return f"{math.floor(100 * share + 1e-9)}%"
