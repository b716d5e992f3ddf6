"""The frame table: its cells, its names, and the same in pandas."""

import csv
import io

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mien.columns import frame_columns
from mien.core.labels import LABELS
from mien.reports.csv_text import csv_line
from mien.reports.study.tables import Tables
from tests.faces import CALM, SMILING, jpeg
from tests.studies import analyze, write_recording


def test_numbers_are_plain_and_formulas_are_not_run():
    cells = [1.0, 100, -0.0, -1e-9, 1e-5, 1 / 3, None, "=A1", " @x", "-2", "-2+3", 'a,"b"']
    assert csv_line(cells) == '1,100,0,0,0.00001,0.3333333,,\'=A1,\' @x,-2,\'-2+3,"a,""b"""\r\n'


@given(st.lists(st.text('a ,"\r\n=é').map(lambda text: f"a{text}"), min_size=1))
def test_any_text_is_read_back_as_it_was(cells):
    assert list(csv.reader(io.StringIO(csv_line(cells), newline=""))) == [cells]


def test_the_columns_that_scripts_rely_on_come_first():
    frames = "file seq timestamp_ms face_id label intensity x y width height yaw pitch roll quality baseline"
    summary = "file face_id verdict confidence share episodes"
    tables = Tables(LABELS, frame_columns(LABELS))
    assert tables.frame_header()[:22] == [*frames.split(), *LABELS]
    assert tables.summary_header()[:13] == [*summary.split(), *(f"{label}_ms" for label in LABELS)]


def test_no_label_or_design_column_can_make_two_columns_of_one_name():
    labels = ["smile", "x", "valence", "file", "face_found", "duration", "action_smile", "mean_smile"]
    tables = Tables(labels, frame_columns(labels, ["smile"]), ["smile"])
    for header_with in (tables.frame_header, tables.summary_header, tables.episode_header):
        header = header_with(["x", "design_x", "verdict", "kind"])
        assert len(set(header)) == len(header)
    assert next(column.path for column in tables.columns if column.name == "smile")[1] == "posterior"


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        (["--points", "--gestures", "smile"], {"points": True, "gestures": ["smile"]}),
        (["--no-actions"], {"actions": False}),
    ],
)
def test_pandas_gets_what_the_csv_holds(analyzer, tmp_path, flags, options):
    video = write_recording(tmp_path / "a.mp4", (CALM, 2), (None, 2), (SMILING, 3))
    analyze(video, "--csv", tmp_path / "a.csv", *flags)
    written, table = pd.read_csv(tmp_path / "a.csv"), analyzer.video(video, **options).to_pandas()
    assert table.face_found.tolist() == [1, 1, 0, 0, 1, 1, 1]
    assert list(table) == list(written)
    texts = ["file", "quality"]
    pd.testing.assert_frame_equal(table.drop(columns=texts), written.drop(columns=texts), check_dtype=False)


def test_a_still_is_a_table_too(analyzer):
    assert analyzer.image(jpeg(SMILING)).to_pandas().label.tolist() == ["joy"]
    nobody = analyzer.image(jpeg()).to_pandas()
    assert (nobody.face_found.tolist(), nobody.valence.dtype) == ([0], float)
