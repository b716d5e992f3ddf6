"""An evaluation as one page that needs no other file, and no knowledge of the method."""

from collections import defaultdict
from importlib import resources
from string import Template

from mien.commands.evaluate import figures, markup, readable
from mien.commands.evaluate.measures import MEASURES, SERVED
from mien.commands.evaluate.scores import Score
from mien.commands.evaluate.validation import Evaluation
from mien.commands.train.corpus import Corpus
from mien.commands.train.readable import overview
from mien.core.text import counted

_CROSS_VALIDATION = (
    "The {who} were dealt into {folds} groups, called folds. For each fold a model was trained on all "
    "the others and then scored on that fold, so every answer is about {one} that was new to the model."
)
_AS_IT_IS = "The model was scored as it is. Nothing was trained on this data."
_SOME_LEFT_OUT = ' Some of the data was <a href="#left-out">left out</a>.'
_FIRST_FOLD = "This is the model of the first fold."
_DERIVED_LABELS = (
    "Where the data labels only a whole sequence, each frame's true label is an estimate: a frame counts "
    "as resting until it has changed half as much as the apex has. Trust the rows of frames less for that."
)


def render_report(
    title: str, corpus: Corpus, evaluation: Evaluation, omissions: list[tuple[str, str]]
) -> str:
    """`omissions` are the groups that were left out; `corpus` knows the single files."""
    heading, *rows = readable.score_table(evaluation)
    page = Template(resources.files(__package__).joinpath("report.html").read_text(encoding="utf-8"))
    return page.substitute(
        title=markup.text(title),
        headline=_headline(evaluation) + (_SOME_LEFT_OUT if omissions or corpus.left_out else ""),
        method=_method(corpus, evaluation),
        notes=markup.items(
            map(markup.text, [f"The data has {overview(corpus)}", *corpus.notes, *evaluation.notes])
        ),
        scores=markup.table(heading, [(name, map(markup.cell, cells)) for name, *cells in rows]),
        meanings="".join(
            f"<dt>{MEASURES[name].title}</dt><dd>{MEASURES[name].meaning}</dd>" for name in evaluation.scores
        ),
        frame_labels=f"<p>{_DERIVED_LABELS}</p>" if corpus.onset and "frames" in evaluation.scores else "",
        left_out=_left_out(omissions, corpus.left_out),
        confusion="".join(
            _confusion(name, score, evaluation.labels) for name, score in evaluation.scores.items()
        ),
        people=_people(evaluation),
        misread=_misread(evaluation),
        whose_manifold=_FIRST_FOLD if evaluation.folds else "",
        manifold=markup.image(
            figures.manifold_figure(evaluation), "Training faces and scored faces on the manifold"
        ),
        own_dimensions=len(evaluation.model.rest),
        dimensions=markup.image(
            figures.dimension_figure(evaluation), "Accuracy against the number of dimensions"
        ),
        timelines=markup.image(
            figures.timelines_figure(evaluation), "The probability of each label over time"
        )
        if evaluation.runs
        else "<p>The data has no sequences to play, so there is nothing to draw.</p>",
    )


def _headline(evaluation: Evaluation) -> str:
    results = [
        f"<strong>{score.correct:,} of {counted(score.count, MEASURES[name].unit)}</strong> "
        f"({readable.percent(score.accuracy)}%)"
        for name, score in evaluation.scores.items()
        if name in ("stills", "sequences")
    ]
    return f"The right label was given to {' and to '.join(results)}." if results else ""


def _method(corpus: Corpus, evaluation: Evaluation) -> str:
    if not evaluation.folds:
        return _AS_IT_IS
    known = all(recording.clip.subject for recording in corpus.recordings)
    who, one = ("people", "a person") if known else ("examples", "an example")
    return _CROSS_VALIDATION.format(who=who, folds=evaluation.folds, one=one)


def _left_out(groups: list[tuple[str, str]], files: list[tuple[str, str]]) -> str:
    if not (groups or files):
        return "<p>Nothing was left out.</p>"
    names = defaultdict(list)
    for name, reason in files:
        names[reason].append(markup.text(name))
    lines = [f"<strong>{markup.text(name)}</strong>: {markup.text(reason)}." for name, reason in groups]
    lines += [
        f"<strong>{counted(len(each), 'file')}</strong>: {markup.text(reason.rstrip('.'))}."
        + markup.folded(markup.items(each), len(each), "file")
        for reason, each in names.items()
    ]
    return f"<p>These count as neither right nor wrong.</p>{markup.items(lines)}"


def _confusion(name: str, score: Score, labels: tuple[str, ...]) -> str:
    rows = [
        (label, [markup.shaded(f"{count or '·'}", count / sum(counts)) for count in counts])
        for label, counts in zip(labels, score.confusion, strict=True)
        if any(counts)
    ]
    count, truth, answer = max(
        (count * (row != column), labels[row], labels[column])
        for row, counts in enumerate(score.confusion)
        for column, count in enumerate(counts)
    )
    measure = MEASURES[name]
    reading = (
        f"The commonest mistake is {truth} read as {answer}, in {counted(count, measure.unit)}."
        if count
        else "There are no mistakes."
    )
    table = markup.table(["True ↓ Answer →", *labels], rows)
    return f"<section><h3>{measure.title}</h3>{table}<p>{markup.text(reading)}</p></section>"


def _people(evaluation: Evaluation) -> str:
    if not evaluation.by_person:
        return (
            "<p>The data does not say who is who. Give --subject-pattern, or a subject column in a CSV.</p>"
        )
    measures = [name for name in SERVED if name in evaluation.scores]
    rows = []
    for person, _, _ in readable.hardest_people(evaluation):
        tallies = map(evaluation.by_person[person].get, measures)
        cells = [
            markup.shaded(f"{each.correct:,} of {each.count:,}", 1 - each.accuracy, "239 68 68")
            if each
            else markup.cell("")
            for each in tallies
        ]
        rows.append((person, cells))
    return markup.long_table(
        ["Person", *(MEASURES[name].title for name in measures)], rows, "person", "people"
    )


def _misread(evaluation: Evaluation) -> str:
    if not evaluation.misread:
        return "<p>No example was misread.</p>"
    rows = [
        (
            each.name,
            [
                markup.cell(text)
                for text in (each.person or "", MEASURES[each.measure].title, each.truth, each.answer)
            ],
        )
        for each in evaluation.misread
    ]
    return markup.long_table(
        ["Example", "Person", "Row of the scores", "True label", "Answer"], rows, "mistake"
    )
