"""A CSV with the columns path and label, and optionally subject, sequence and frame."""

import itertools
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from mien.commands.train.datasets.dataset import Clip, Dataset, FrameFile
from mien.commands.train.datasets.folders import frames_in
from mien.commands.train.datasets.patterns import PathPattern, find_labels
from mien.core.text import folded, tidy
from mien.media.files import natural_key
from mien.media.kinds import kind_of
from mien.reports.spreadsheet import Row, read_sheet

_COLUMNS = ("path", "label", "subject", "sequence", "frame")


@dataclass(frozen=True)
class _Entry:
    row: Row
    name: str
    path: Path
    label: str | None
    subject: str | None


def read_table(table: Path, labels: PathPattern | None) -> Dataset:
    required = _COLUMNS[: 1 if labels else 2]
    sheet = read_sheet(table, required=required, optional=_COLUMNS[len(required) :], numbers=["frame"])
    data = Dataset([])
    if sheet.other_headings:
        data.notes.append(f"These columns are not read: {', '.join(sheet.other_headings)}.")
    sequences: defaultdict[tuple[str, str], list[_Entry]] = defaultdict(list)
    alone = []
    for entry in _entries(sheet.rows, labels, data):
        sequence = entry.row.value("sequence")
        if sequence and not (kind_of(entry.path) == "video" or entry.path.is_dir()):
            sequences[folded(sequence), folded(entry.subject or "")].append(entry)
        else:
            alone.append(entry)
    _refuse_split_sequences(sequences, alone)
    for entry in alone:
        if entry.label:
            source = frames_in(entry.path) if entry.path.is_dir() else entry.path
            data.clips.append(Clip(entry.name, entry.label, source, entry.subject))
        else:
            written = "" if labels else entry.row.text("label")
            data.left_out.append((entry.name, f"no label, only {written}" if written else "no label"))
    for entries in sequences.values():
        if any(entry.label for entry in entries):
            data.clips.append(_sequence(entries))
        else:
            data.left_out.append((entries[0].name, "its sequence has no label"))
    # A slip in one row's subject or sequence shows as such a row.
    if single := [entries[0].row.line for entries in sequences.values() if len(entries) == 1]:
        data.notes.append(
            f"A sequence of one row counts as a still. There are {len(single):,}; see line {single[0]}."
        )
    return data


def _entries(rows: list[Row], labels: PathPattern | None, data: Dataset) -> Iterator[_Entry]:
    names = {row.line: tidy(row.cells["path"]).replace("\\", "/") for row in rows}
    found = find_labels(labels, names.values()) if labels else {}
    # R and pandas write NA or nan for an unknown person, and people have those initials and names. Taken for
    # one person, such rows stay in one fold, which cannot flatter a score.
    has_people = any(row.value("subject") for row in rows)
    doubtful = {row.text("subject") for row in rows if has_people and not row.value("subject")}
    people = {name for name in doubtful if name.isalpha()}
    data.notes.extend(
        f"The subject {name} is taken for one person. If it means unknown, empty those cells."
        for name in sorted(people)
    )
    for row in rows:
        if not (path := row.path("path")):
            data.left_out.append((f"{row.file.name}, line {row.line}", "no path"))
            continue
        name, subject = names[row.line], row.text("subject")
        label = (found[name].text if name in found else None) if labels else row.value("label")
        yield _Entry(row, name, path, label, subject if subject in people else row.value("subject"))


def _refuse_split_sequences(sequences: dict[tuple[str, str], list[_Entry]], alone: list[_Entry]) -> None:
    """Rows that may belong together, though their cells say that they do not."""
    named = {sequence: entries[0] for (sequence, subject), entries in sequences.items() if subject}
    for (sequence, subject), (first, *_) in sequences.items():
        if not subject and sequence in named:
            raise first.row.refusal(
                f"sequence {first.row.text('sequence')!r} has no subject here, but has one on line "
                f"{named[sequence].row.line}. Give each of its rows the subject."
            )
    for before, entry in itertools.pairwise(alone):
        sequence = entry.row.text("sequence")
        if not entry.row.value("sequence") and sequence.isalpha() and before.row.text("sequence") == sequence:
            numbers = before.row.number("frame"), entry.row.number("frame")
            if None not in numbers and len(set(numbers)) > 1 and before.subject == entry.subject:
                raise entry.row.refusal(
                    f"{sequence} may name a sequence or mean none. Rename the sequence, or empty the cells."
                )


def _sequence(entries: list[_Entry]) -> Clip:
    """Each frame has its row's label here; `layouts` decides whether that is the whole sequence's."""
    numbered = _numbered(entries)
    frames = tuple(FrameFile(entry.path, number, entry.label) for number, entry in numbered)
    label = next(entry.label for entry in entries if entry.label)
    return Clip(numbered[0][1].name, label, frames, entries[0].subject)


def _numbered(entries: list[_Entry]) -> list[tuple[int, _Entry]]:
    advice = "Give each of a person's sequences its own name."
    if not any(entry.row.value("frame") for entry in entries):
        folders: dict[str, Path] = {}
        for entry in entries:
            if folders.setdefault(entry.path.name, entry.path.parent) != entry.path.parent:
                raise entry.row.refusal(
                    f"sequence {entry.row.text('sequence')!r} has a {entry.path.name} in two folders. "
                    + advice
                )
        return list(enumerate(sorted(entries, key=lambda entry: natural_key(entry.path))))
    by_number: dict[int, _Entry] = {}
    for entry in entries:
        row, number = entry.row, entry.row.number("frame")
        if number is None or not number.is_integer():
            raise row.refusal(
                f"the frame {row.text('frame')!r} is not a whole number. Write it in digits only."
            )
        if by_number.setdefault(int(number), entry) is not entry:
            raise row.refusal(
                f"sequence {row.text('sequence')!r} already has a frame {int(number)}. {advice}"
            )
    return sorted(by_number.items())
