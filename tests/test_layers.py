"""Imports point down the layers of docs/architecture.md."""

import ast
import graphlib
import re
from pathlib import Path

import pytest

import mien

PACKAGE = Path(mien.__file__).parent
ARCHITECTURE = (Path(__file__).parents[1] / "docs/architecture.md").read_text("utf-8")
OUTSIDE_WORLD = {"asyncio", "fastapi", "httpx", "random", "redis", "socket", "starlette", "time"}


def section(heading):
    return ARCHITECTURE.partition(f"## {heading}\n")[2].partition("\n## ")[0]


LAYERS = [
    re.findall(r"`(\w+)(?:\.py|/)`", row.split("|")[1])
    for row in section("Layers").splitlines()
    if row.startswith("| `")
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
    used = {name.split(".")[1] for name in imports_of(part) if name.startswith("mien.")} - {part}
    # A result's `to_pandas` reaches up to the table that is derived from its own fields.
    return used - {"columns"} if part == "core" else used


def test_every_part_has_a_layer():
    assert sorted(DEPTH) == PARTS


@pytest.mark.parametrize("part", PARTS)
def test_imports_point_down(part):
    assert [used for used in parts_used_by(part) if DEPTH[used] < DEPTH[part]] == []


def test_no_parts_import_each_other_in_a_ring():
    graphlib.TopologicalSorter({part: parts_used_by(part) for part in PARTS}).prepare()


def test_the_core_knows_no_clock_or_socket():
    assert not {name.split(".")[0] for name in imports_of("core")} & OUTSIDE_WORLD
