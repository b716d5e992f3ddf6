"""The guide's study, run as the guide says: its tables, its report, and the same through a server."""

import contextlib
import re
import shlex
from importlib.metadata import version
from xml.etree import ElementTree

import pandas as pd
import pytest

from mien.columns import frame_columns
from mien.core.actions import ACTIONS
from mien.core.face.points import POINT_NAMES
from mien.core.labels import LABELS
from mien.reports.study.design import read_design
from mien.reports.study.tables import Tables
from tests.studies import A4, DOCS, analyze, snippet, write_guide_study

TABLES = ("summary.csv", "frames.csv", "episodes.csv")
ARGUMENTS = shlex.split(snippet("sh", "mien analyze"))[2:]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    write_guide_study(folder)
    with contextlib.chdir(folder):
        assert analyze(*ARGUMENTS) == 0
    return folder


@pytest.fixture
def summary(study):
    return pd.read_csv(study / "summary.csv")


def test_each_design_row_has_one_row_with_its_own_verdict(summary):
    assert summary.participant.tolist() == ["P01"] * 3 + ["P02"] * 3
    assert summary.group.tolist() == ["control"] * 3 + ["treated"] * 3
    assert summary.verdict.tolist() == ["neutral", "neutral", "joy"] * 2
    assert summary.duration_ms.tolist() == [5000] * 6
    assert summary.tracked_share.tolist() == [1, 1, 1, 1, 0.6, 1]
    assert summary.episodes.tolist() == [0, 0, 1] * 2
    assert summary.onset_ms.dropna().tolist() == [1000, 1000]
    assert summary.joy_ms[[2, 5]].tolist() == pytest.approx([3000, 4000], abs=250)


def test_every_mean_can_be_recomputed_from_the_frame_table(study, summary):
    frames = pd.read_csv(study / "frames.csv")
    names = [name.removeprefix("mean_") for name in summary if name.startswith("mean_")]
    assert {"valence", "intensity", *LABELS, *ACTIONS} <= set(names)
    for row in summary.itertuples():
        times = frames.timestamp_ms
        window = frames[(frames.file == row.file) & (times >= row.start_ms) & (times < row.end_ms)]
        assert set(window.design_row) == {row.design_row}
        assert (len(window), window.face_found.mean()) == (row.frame_count, row.tracked_share)
        means = [getattr(row, f"mean_{name}") for name in names]
        assert window[names].mean().tolist() == pytest.approx(means, abs=1e-7)
    assert set(frames.baseline.dropna()) == {"given"}
    assert frames[frames.face_found == 0].frame_index.tolist() == list(range(24, 32))


def test_episodes_name_their_window_and_whether_they_ended(study):
    first, second = pd.read_csv(study / "episodes.csv").itertuples()
    assert (first.label, first.start_ms, first.ended, first.condition) == ("joy", 11000, 1, "funny")
    assert (second.end_ms, second.duration_ms, second.ended, second.design_end_ms) == (14750, 3750, 0, 15000)
    assert min(first.confidence, second.confidence) > 0.5


def test_the_guides_python_runs(study, monkeypatch):
    monkeypatch.chdir(study)
    exec(snippet("python"), names := {})
    assert len(names["usable"]) == 5


def test_nothing_but_the_outputs_is_left(study):
    left = {path.name for path in study.iterdir()} - {"videos", "neutral", "study.csv"}
    assert left == {*TABLES, "report"}
    assert [path.name for path in (study / "report").iterdir()] == ["index.html"]


def test_a_server_gives_the_same_tables_and_report(study, server, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    outputs = [study / "study.csv" if word == "study.csv" else word for word in ARGUMENTS]
    assert (analyze(*outputs, "--server", server.url), capsys.readouterr().err) == (0, "")
    for name in (*TABLES, "report/index.html"):
        assert (tmp_path / name).read_bytes() == (study / name).read_bytes(), name


def documented(heading):
    section = (DOCS / "columns.md").read_text("utf-8").partition(f"## {heading}\n")[2].partition("\n## ")[0]
    families = {"LABEL": LABELS, "ACTION": ACTIONS, "GESTURE": ["nod"]}
    names = []
    for cell in re.findall(r"^\| (`.*?) \|", section, re.MULTILINE):
        patterns = re.findall(r"`(\w+)`", cell)
        if "POINT" in cell:
            names += [pattern.replace("POINT", point) for point in POINT_NAMES for pattern in patterns]
            continue
        for pattern in patterns:
            family = next((family for family in families if family in pattern), None)
            keys = [
                key for key in families.get(family, [None]) if (key, pattern) != ("neutral", "LABEL_count")
            ]
            names += [pattern.replace(family, key) if family else pattern for key in keys]
    return names


def test_the_docs_define_every_column_in_order(study):
    headings = read_design(study / "study.csv").headings
    optional = {"area", "baseline_start_ms", "baseline_end_ms"} - set(headings)
    tables = Tables(LABELS, frame_columns(LABELS, ["nod"], points=True), ["nod"])
    design = [*(name for name in documented("The design's columns") if name not in optional), "group"]
    assert tables.frame_header(headings) == documented("The frame table") + design
    assert tables.summary_header(headings) == documented("The summary") + design
    assert tables.episode_header(headings) == documented("The episodes") + [
        f"design_{name}" if name.endswith("_ms") else name for name in design
    ]
    plain = Tables(LABELS, frame_columns(LABELS))
    written = [list(pd.read_csv(study / name)) for name in TABLES]
    assert written == [
        of(headings) for of in (plain.summary_header, plain.frame_header, plain.episode_header)
    ]


def test_the_report_stands_alone_and_saves_its_figures(study, summary, visit):
    address = (study / "report/index.html").as_uri()
    tab = visit(address, viewport={"width": 360, "height": 700})
    tab.assert_quiet(address)
    assert tab.page.evaluate("document.documentElement.scrollWidth") == 360
    assert tab["img, image"].count() == 0
    assert tab[".quality tbody th"].all_inner_texts() == ["videos/p02.mp4", "videos/p01.mp4"]
    assert [tab[f"#recording-{place} .gap"].count() for place in (0, 1)] == [0, 1]
    assert tab["#recording-0 .window text"].all_text_contents() == ["rest", "dull", "funny"]
    valence = tab[".means tbody tr:last-child td"].nth(1).inner_text().split()[0]
    assert float(valence) == pytest.approx(
        summary[summary.condition == "funny"].mean_valence.mean(), abs=0.006
    )

    tab.page.get_by_label("dull", exact=True).uncheck()
    with tab.page.expect_download() as saved:
        tab.page.get_by_label("Save valence score, over time as SVG").click()
    words = " ".join(ElementTree.parse(saved.value.path()).getroot().itertext())
    assert saved.value.suggested_filename == "valence-score-over-time.svg"
    assert [word in words for word in ("valence", "rest", f"funny {valence}", "dull")] == [1, 1, 1, 0]


def test_on_paper_quality_comes_first_and_each_figure_stands_alone(study, summary, visit):
    tab = visit((study / "report/index.html").as_uri(), viewport=A4)
    tab.page.emulate_media(media="print")
    assert tab["h2"].first.inner_text() == "Tracking quality"
    assert f"mien {version('mien')}" in tab["h1 + p"].inner_text()
    assert tab.page.evaluate("document.documentElement.scrollWidth") == A4["width"]
    for words in tab["#conditions figure"].all_inner_texts():
        assert all(re.search(rf"{condition} −?\d\.\d\d", words) for condition in ("rest", "dull", "funny"))
        assert "95%" in words
    assert all("no face" in words for words in tab["#timelines .key"].all_inner_texts())

    smiles = tab.page.get_by_role("img", name="smile level of AU 12, by participant")
    assert smiles.locator(".participant").all_text_contents() == ["P01", "P02"]
    assert f"funny {summary[summary.condition == 'funny'].mean_smile.mean():.2f}" in smiles.text_content()
    # At four frames a second, half the bins have no frame. The line goes on through them.
    assert tab["#conditions .c2 .mean"].first.get_attribute("d").count("M") == 1
