"""Tables as people and spreadsheets save them."""

import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mien.reports.spreadsheet import SpreadsheetError, read_sheet

TABLE = "path,start_ms,Age group\na.mp4,1500,young\nb.mp4,,old\n"


def read(folder, text):
    (folder / "study.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_sheet(
        folder / "study.csv", required=["path"], optional=["start_ms", "person"], numbers=["start_ms"]
    )


def numbers(folder, *cells):
    sheet = read(folder, "path;start_ms\n" + "".join(f"a;{cell}\n" for cell in cells))
    return [row.number("start_ms") for row in sheet.rows]


@pytest.mark.parametrize(
    "text",
    [
        TABLE,
        "\ufeff" + TABLE.replace("\n", "\r\n"),
        TABLE.replace("\n", "\r"),
        "sep=;\n" + TABLE.replace(",", ";").replace("\n", ";\n") + ";;;\n",
        TABLE.replace(",", "\t"),
        "Path\n\n" + TABLE.replace("path,start_ms", '" PATH", Start (ms) '),
        f"```csv\n{TABLE}```\n",
        TABLE.replace(",,", ",NA,"),
        TABLE.replace("b.mp4", "\ufeffpath,start_ms,Age group\nb.mp4"),
    ],
    ids=["clean", "excel", "old mac", "semicolons", "tabs", "typed", "fenced", "from R", "joined"],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, text):
    sheet = read(tmp_path, text)
    assert (sheet.columns, sheet.other_headings) == (("path", "start_ms"), ("Age group",))
    assert [
        (row.path("path"), row.number("start_ms"), row.value("person"), row.others) for row in sheet.rows
    ] == [
        (tmp_path / "a.mp4", 1500, None, {"Age group": "young"}),
        (tmp_path / "b.mp4", None, None, {"Age group": "old"}),
    ]


def test_rows_know_their_lines_and_no_column_is_lost(tmp_path):
    sheet = read(tmp_path, 'Title\n,path,note,note\n1,a,"two\nlines",x\n\n2,b\n')
    assert [(row.line, row.others) for row in sheet.rows] == [
        (3, {"column_1": "1", "note": "two\nlines", "note_4": "x"}),
        (6, {"column_1": "2", "note": "", "note_4": ""}),
    ]


def test_na_is_a_name_or_no_value_as_the_reader_asks(tmp_path):
    (row,) = read(tmp_path, "path,person\na,NA\n").rows
    assert (row.text("person"), row.value("person")) == ("NA", None)


def test_a_path_typed_on_another_system_finds_its_file(tmp_path):
    (tmp_path / "day 1").mkdir()
    (tmp_path / "day 1" / unicodedata.normalize("NFD", "Zoë.mp4")).touch()
    assert read(tmp_path, "path\nday 1\\Zoë.mp4\n").rows[0].path("path").exists()


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (
            ["12,5", "12.5", ".5", "0,125", "1.5E+03", "−3", "１２", "250 ms"],
            [12.5, 12.5, 0.5, 0.125, 1500, -3, 12, 250],
        ),
        (["1,234.5", "1,500", "1.500"], [1234.5, 1500, 1.5]),
        (["1.234,5", "1,500", "1.500"], [1234.5, 1.5, 1500]),
        (["1,200,000", "1,500"], [1_200_000, 1500]),
        (["1\u202f500", "1'500"], [1500, 1500]),
    ],
)
def test_numbers_are_read_as_the_file_writes_them(tmp_path, cells, expected):
    assert numbers(tmp_path, *cells) == expected


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    st.lists(st.integers(0, 10**9), min_size=1, max_size=4),
    st.integers(0, 3),
    st.sampled_from([",.", ".,", " ,"]),
)
def test_a_number_is_read_rightly_or_refused(tmp_path_factory, wholes, decimals, marks):
    values = [whole / 10**decimals for whole in wholes]
    cells = [f"{value:,.{decimals}f}".translate(str.maketrans(",.", marks)) for value in values]
    try:
        assert numbers(tmp_path_factory.mktemp("numbers"), *cells) == values
    except SpreadsheetError as error:
        assert "could mean" in str(error)
        assert decimals in (0, 3)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("a.mp4,10\n", "no header that names the column path"),
        ("Study\nfile;start_ms\na;1\n", "line 2: the header lacks the column path; it has file, start_ms"),
        ("path,start_ms\na,#REF!\n", "line 2: the start_ms is #REF!, which a failed formula leaves"),
        ("path,Path\na,b\n", "two columns named path"),
        ("path,start_ms\na,1,500\n", "line 2: more cells"),
        ('path,note\na,"tall\nb,short\n', "line 2: .* unclosed quote"),
        ('path\n"a\nb"\n', "line 2: the path runs over several lines"),
        ("path\né\n".encode("cp1252"), "CSV UTF-8"),
        ("path;start_ms\na;20\nb;1.500\n", r"line 3: the start_ms '1\.500' could mean 1\.5 or 1500"),
        ("path;start_ms\na;2,5\nb;2.5\nc;1,500\n", "line 4: .* could mean"),
        *((f"path;start_ms\na;{cell}\n", "not a number") for cell in ("inf", "1e999", "2 s", "1,50,0", "-")),
    ],
)
def test_an_unclear_table_is_refused_with_the_cause(tmp_path, text, cause):
    with pytest.raises(SpreadsheetError, match=cause):
        [row.number("start_ms") for row in read(tmp_path, text).rows]
