"""Tells what each level of a tree of folders stands for: the training and test parts, labels, or people.

A file's place is the names of its folders, from the top, and then its own name. Levels count from 0.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence

from mien.commands.train.datasets.dataset import DataError, Split
from mien.commands.train.datasets.label_names import CODES, OUR_LABELS, words_in
from mien.core.text import folded

Place = tuple[str, ...]

_SPLIT_NAME = re.compile(
    r"(public|private)?((?P<train>train(ing)?)|test(ing)?|val(id(ation)?)?|dev|eval(uation)?|holdout)"
    r"(set|data|images|split)?"
)
_PERSON_NAME = re.compile(r"(p|pp|s|id|sub|subj|subject|participant|person|actor|user|speaker)[\W_]*\d+")
_OCCASION_NAME = re.compile(
    r"(ses|session|day|visit|fold|set|part|batch|block|run|take|trial|clip|video|seq|cam|camera)[\W_]*\d+"
)
_EXPRESSIONS = frozenset({*OUR_LABELS, "smile", "smiling", "frown", "contempt", "calm", "rest", "resting"})
_SERIAL_NUMBER = re.compile(r"\d{3,}")


def split_named(folder: str) -> Split | None:
    if not (match := _SPLIT_NAME.fullmatch("".join(words_in(folder)))):
        return None
    return "train" if match["train"] else "test"


def split_level(places: Sequence[Place]) -> int | None:
    """One folder called Val or training is not enough, as it may be a person, a take or a label."""
    for level in range(_depth(places)):
        names = _names(places, level)
        splits = set(map(split_named, names))
        if splits >= {"train", "test"} or (None not in splits and (level == 0 or len(names) > 1)):
            return level
    nested = _names([place for place in places if len(place) > 2], 0)
    if parts := sorted(name for name in nested if split_named(name) and re.search("train|test", name)):
        raise DataError(
            f"{parts[0]}/ is one part of the data, but the folders beside it are not the other. "
            "Put each part in train/ or test/, or give that one folder as the data."
        )
    return None


def label_level(
    places: Sequence[Place], *, splits_at: int | None, people_at: int | None, known: Collection[str]
) -> int:
    """The first level with expressions or `known` labels in it; else the first that could be labels."""
    depth, expressions = _depth(places), _EXPRESSIONS | set(map(folded, known))
    names = {level: _names(places, level) for level in range(depth) if level not in (splits_at, people_at)}
    # A lone folder that holds all the others is a wrapper, as archives make.
    possible = [
        level
        for level, found in names.items()
        if not _are_people_or_takes(found) and (len(found) > 1 or depth == 1)
    ]
    if evident := [level for level, found in names.items() if _hold_expressions(found, expressions)]:
        chosen = next((level for level in evident if len(names[level]) > 1), evident[-1])
        # People repeat the same expressions. Groups such as positive/ and negative/ do not.
        if possible and possible[0] < chosen and not _crossed(places, possible[0], chosen):
            raise _unclear(places, possible[0], chosen)
        return chosen
    if not possible or _files_name_expressions(places):
        raise DataError(
            f"No folder's name looks like a label in paths such as {'/'.join(places[0])}. If labels are part "
            "of a name, point at them with --label-pattern. If these folders are the labels, say so with "
            f"--label-pattern '{_pattern_for(int(splits_at == 0))}'."
        )
    upper, *deeper = possible
    if deeper and (people_at is None or people_at < upper) and _crossed(places, upper, deeper[0]):
        raise _unclear(places, upper, deeper[0])
    return upper


def people_level(places: Sequence[Place], *, splits_at: int | None, labels_at: int) -> int | None:
    """The level above the labels whose folders are people, if there is just one that could be."""
    above = {level: _names(places, level) for level in range(labels_at) if level != splits_at}
    possible = [
        level
        for level, names in above.items()
        if len(names) > 1 and not all(map(_OCCASION_NAME.fullmatch, names))
    ]
    return possible[0] if len(possible) == 1 else None


def _depth(places: Sequence[Place]) -> int:
    return max(map(len, places), default=1) - 1


def _names(places: Sequence[Place], level: int) -> set[str]:
    return set(map(folded, {place[level] for place in places if len(place) > level + 1}))


def _hold_expressions(names: set[str], expressions: Collection[str]) -> bool:
    """Joy among other names may be a person, and a few codes among them may be initials."""
    words, codes = names.intersection(expressions), names & CODES.keys()
    if words == {"joy"} and len(names) > 1:
        words = set()
    return bool(words) or 2 * len(codes) > len(names) > 1


def _are_people_or_takes(names: set[str]) -> bool:
    return any(all(map(kind.fullmatch, names)) for kind in (_PERSON_NAME, _OCCASION_NAME, _SERIAL_NUMBER))


def _files_name_expressions(places: Sequence[Place]) -> bool:
    """Whether most paths have one of several expressions inside a name, as ann/happy_2.jpg has."""
    expressions = {*_EXPRESSIONS, *CODES}
    named = [expressions.intersection(words_in(" ".join(place[1:]))) for place in places]
    return 2 * sum(map(bool, named)) > len(places) and len(set().union(*named)) > 1


def _crossed(places: Sequence[Place], upper: int, lower: int) -> bool:
    """Whether most names of the lower level recur under several of the upper, as people do under labels,
    and labels under people."""
    parents = defaultdict(set)
    for place in places:
        if len(place) > lower + 1:
            parents[folded(place[lower])].add(place[upper])
    return 2 * sum(len(above) > 1 for above in parents.values()) > len(parents)


def _unclear(places: Sequence[Place], upper: int, lower: int) -> DataError:
    example = next("/".join(place[: lower + 1]) for place in places if len(place) > lower + 1)
    return DataError(
        f"The layout of {example}/ could be label/person/ or person/label/. Say which folder names the "
        f"label: --label-pattern '{_pattern_for(upper)}' or --label-pattern '{_pattern_for(lower)}'."
    )


def _pattern_for(level: int) -> str:
    return "^" + "[^/]+/" * level + "([^/]+)"
