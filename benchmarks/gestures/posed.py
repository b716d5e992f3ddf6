"""CK+: the presets against its FACS codes, and gestures that one of its people teaches."""

from collections.abc import Callable

import mien
from benchmarks.accuracy.judges import pixels
from benchmarks.gestures.plays import Play, report
from benchmarks.gestures.takes import Take

Units = frozenset[int]
_PRESETS: dict[str, tuple[str, Callable[[Units], bool], set[int]]] = {
    "smile": ("AU 12", lambda units: 12 in units, {12}),
    "brows_up": ("AU 1 and 2", lambda units: {1, 2} <= units, {1, 2}),
    # Coders often leave AU 4 out beside AU 9, which lowers the brows too.
    "frown": ("AU 4", lambda units: 4 in units, {4, 9}),
    "mouth_open": ("AU 27", lambda units: 27 in units, {26, 27}),
}
"""What holds each, in words and as a test; and the units without which it must not fire."""
_UNPOSED = ("pucker", "wink_left", "wink_right", "nod", "shake")
_EXAMPLES = 5


def report_presets(takes: list[Take], plays: list[Play]) -> None:
    pairs = list(zip(takes, plays, strict=True))
    for name, (codes, holds, related) in _PRESETS.items():
        report(
            f"`{name}` fires exactly once with {codes}",
            ((take.held_out, play.starts[name] == 1) for take, play in pairs if holds(take.units)),
        )
        report(
            f"`{name}` fires without AU {' or '.join(map(str, sorted(related)))}",
            ((take.held_out, play.starts[name] > 0) for take, play in pairs if not related & take.units),
        )
    report(
        "`pucker`, a wink, `nod` or `shake` fires without AU 18",
        (
            (take.held_out, any(play.starts[name] for name in _UNPOSED))
            for take, play in pairs
            if 18 not in take.units
        ),
    )


def teach(analyzer: mien.Analyzer, takes: list[Take]) -> dict[Take, mien.Gesture | None]:
    """Every complete sequence teaches one from its first frame and its last five. None is a refusal."""
    lessons = {}
    for take in filter(lambda take: take.is_complete, takes):
        rest, examples = [pixels(take.paths[0])], list(map(pixels, take.paths[-_EXAMPLES:]))
        try:
            lessons[take] = analyzer.teach_gesture(take.paths[0].stem, rest, examples)
        except mien.MienError:
            lessons[take] = None
    return lessons


def report_taught(
    lessons: dict[Take, mien.Gesture | None], takes: list[Take], plays: list[Play], speech: list[Play]
) -> None:
    """Someone makes a gesture if their sequence has its teacher's label. Held out means that both are."""
    report(
        "Lessons that are refused", ((teacher.held_out, not gesture) for teacher, gesture in lessons.items())
    )
    taught = {teacher: gesture["name"] for teacher, gesture in lessons.items() if gesture}
    trials = [
        (teacher.label, take.label, teacher.held_out and take.held_out, starts[name] > 0)
        for take, starts in zip(takes, (play.starts for play in plays), strict=True)
        for teacher, name in taught.items()
        if take.person != teacher.person
    ]
    for label in (None, *sorted({teacher.label for teacher in taught})):
        chosen, which = [trial for trial in trials if label in (None, trial[0])], label or "any"
        for same, whom in [(True, "others who make it"), (False, "their other expressions")]:
            report(
                f"Taught from {which}: fires for {whom}",
                ((held_out, fires) for lesson, shown, held_out, fires in chosen if (lesson == shown) == same),
            )
    report(
        "Taught from any: fires in a clip of calm speech",
        (
            (teacher.held_out and play.held_out, play.starts[name] > 0)
            for play in speech
            for teacher, name in taught.items()
        ),
    )
