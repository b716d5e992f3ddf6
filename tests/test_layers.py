"""Imports point down the layers of docs/architecture.md, and a frame's way is five files."""

import ast
import graphlib
import re
from pathlib import Path

import pytest

import mien

PACKAGE = Path(mien.__file__).parent
ARCHITECTURE = (Path(__file__).parents[1] / "docs/architecture.md").read_text("utf-8")
OUTSIDE_WORLD = {
    "asyncio",
    "fastapi",
    "httpx",
    "os",
    "random",
    "redis",
    "socket",
    "starlette",
    "threading",
    "time",
}


def section(heading):
    return ARCHITECTURE.partition(f"## {heading}\n")[2].partition("\n## ")[0]


LAYERS = [
    re.findall(r"`(\w+)(?:\.py)?`", row.split("|")[2])
    for row in section("Layers").splitlines()
    if "| `" in row
]
DEPTH = {name: depth for depth, names in enumerate(LAYERS) for name in names}
PARTS = sorted(
    path.stem for path in PACKAGE.iterdir() if not path.name.startswith("_") and path.suffix in ("", ".py")
)


def imports_of(part):
    files = (PACKAGE / part).rglob("*.py") if (PACKAGE / part).is_dir() else [PACKAGE / f"{part}.py"]
    for node in (node for file in files for node in ast.walk(ast.parse(file.read_bytes()))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def parts_used_by(part):
    return {name.split(".")[1] for name in imports_of(part) if name.startswith("mien.")} - {part}


def test_every_part_has_a_layer():
    assert sorted(DEPTH) == PARTS


@pytest.mark.parametrize("part", PARTS)
def test_imports_point_down(part):
    assert [used for used in parts_used_by(part) if DEPTH[used] < DEPTH[part]] == []


def test_no_parts_import_each_other_in_a_ring():
    graph = {part: parts_used_by(part) for part in PARTS}
    # A result's `to_pandas` reaches up to the table that is derived from its own fields.
    graph["results"].remove("columns")
    graphlib.TopologicalSorter(graph).prepare()


@pytest.mark.parametrize("part", ["pipeline", "temporal", "gestures", "manifold", "model"])
def test_a_sequence_knows_no_clock_socket_or_thread(part):
    assert not {name.split(".")[0] for name in imports_of(part)} & OUTSIDE_WORLD


def test_the_five_files_of_a_frames_way_hold_the_functions_that_the_docs_name():
    steps = re.findall(r"^\d\. `([\w/]+\.py)`, `(?:\w+\.)?(\w+)`", section("A frame's way"), re.MULTILINE)
    assert len({file for file, _ in steps}) == len(steps) == 5
    sources = [(PACKAGE / file).read_text("utf-8") for file, _ in steps]
    for index, (_, function) in enumerate(steps):
        assert f"def {function}(" in sources[index]
        assert index == 0 or any(re.search(rf"[.(]{function}[(,]", source) for source in sources[:index])
