"""The page and the code of docs/gestures.md, run as written."""

import json
import re
import textwrap
from pathlib import Path

from playwright.sync_api import expect

from mien.core.gestures.presets import PRESETS, definition_of
from mien.core.options import SessionOptions, checked
from tests.browser import SLOW_CAMERA, site
from tests.drawn import portrait, with_shut_eyes
from tests.faces import CALM, SMILING, jpeg, story, write_video
from tests.processes import PATIENCE_S, Server

GUIDE = (Path(__file__).parents[1] / "docs/gestures.md").read_text("utf-8")


def snippets(language):
    return [textwrap.dedent(code) for code in re.findall(rf"```{language}\n(.*?)```", GUIDE, re.DOTALL)]


def test_the_page_reacts_to_a_wink(window, visit, tmp_path):
    window.add_init_script(SLOW_CAMERA)
    with site(tmp_path) as origin, Server(allowed_origins=origin) as server:
        (page,) = snippets("html")
        (tmp_path / "index.html").write_text(page.replace("http://127.0.0.1:8000", server.url))
        tab = visit(origin, film_of=[portrait(CALM)] * 45 + [with_shut_eyes(CALM, "picture's right")] * 45)
        # Looked for often, since each state lasts little longer than `expect` waits between looks.
        for colour in ("rgb(255, 215, 0)", "rgba(0, 0, 0, 0)"):
            has_colour = f"getComputedStyle(document.body).backgroundColor === '{colour}'"
            tab.page.wait_for_function(has_colour, polling=100, timeout=1000 * PATIENCE_S)
        expect(tab["h1"]).to_have_text("wink_left")
        tab.page.close()


def test_the_python_snippets_find_the_smile(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("face.jpg").write_bytes(jpeg(CALM))
    Path("smiling.jpg").write_bytes(jpeg(SMILING))
    write_video("clip.mp4", story((CALM, 5), (SMILING, 10)))
    for code, printed in zip(
        snippets("python"), ["gesture_started smile", r"\{'grin': 0\.[5-9]"], strict=True
    ):
        exec(code, {})
        assert re.search(printed, capsys.readouterr().out)


def test_the_definition_is_valid_and_the_presets_have_the_times_that_are_listed():
    (definition,) = map(json.loads, snippets("json"))
    assert checked(SessionOptions, {"gestures": [definition]}).gestures == [definition]
    for name in PRESETS:
        (row,) = re.findall(
            rf"^\|[^|]*`{name}`[^|]*\|[^|]*\|([^|]*)\|[^|]*\|$", GUIDE.partition("## Write")[0], re.M
        )
        if isinstance(preset := definition_of(name), dict):
            assert f" {preset.get('max_ms', preset['hold_ms']) / 1000:g} s" in row
