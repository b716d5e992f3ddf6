"""The JavaScript package as a user installs it, with its examples and the manual's snippets."""

import csv
import json
import os
import re
import shutil
from importlib.metadata import version

import httpx
import pytest
from playwright.sync_api import expect

from tests.backend import SECRET
from tests.browser import SLOW_CAMERA, site
from tests.faces import SMILING, jpeg, story, write_video
from tests.javascript import (
    ROOT,
    TOOLS,
    install_package,
    keyed_server,
    run,
)
from tests.processes import Process, Server, free_port, require, wait_until


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return install_package(tmp_path_factory.mktemp("project"))


def test_the_package_has_no_dependencies_and_natural_calls_compile(project):
    manifest = json.loads((project / "node_modules/mien/package.json").read_text())
    assert manifest["version"] == version("mien")
    assert [path.name for path in (project / "node_modules").glob("[!.]*")] == ["mien"]
    assert "resolved" not in (ROOT / "package-lock.json").read_text(), "a lock must work with any mirror"

    # Two versions of TypeScript are installed, and both have a `tsc`.
    pinned = manifest["devDependencies"]["@typescript/native"].partition("@")[2]
    assert run(TOOLS / ".bin/tsc", "--version", cwd=project).split()[-1] == pinned
    (project / "node_modules/openapi-fetch").symlink_to(TOOLS / "openapi-fetch")
    # Packing has just generated this from openapi/, with no options.
    shutil.copy(ROOT / "build/types/api.d.ts", project)
    shutil.copy(ROOT / "tests/typescript/natural-calls.ts", project)
    options = "--strict --noEmit --skipDefaultLibCheck --module nodenext --target esnext --ignoreConfig"
    run(TOOLS / ".bin/tsc", *options.split(), "natural-calls.ts", cwd=project)


class Backend(Process):
    def __init__(self, server, port):
        super().__init__(port)
        self.url = f"http://localhost:{port}"
        self._settings = {"MIEN_URL": server.url, "MIEN_API_KEY": "shop-key", "MIEN_WEBHOOK_SECRET": SECRET}

    def command(self):
        return [require("node"), ROOT / "examples/tokens/server.js"]

    def environment(self):
        return os.environ | self._settings | {"PORT": str(self.port)}


@pytest.mark.usefixtures("project")
def test_the_back_end_example_issues_a_token_hears_the_webhook_and_fetches_the_table(window, visit, tmp_path):
    window.add_init_script(SLOW_CAMERA)
    port = free_port()
    webhook = {"webhook_url": f"http://127.0.0.1:{port}/webhook", "webhook_secret": SECRET}
    with keyed_server(tmp_path, shop=webhook) as keyed, Backend(keyed, port) as backend:
        shop = keyed.as_caller("shop-key")
        tab = visit(backend.url, film_of=story((SMILING, 10)))
        expect(tab["output"]).to_have_text("That is a smile.")
        first = tab.session
        visitor = shop.summary(first)["metadata"]["visitor"]
        wait_until(lambda: f"{visitor}: gesture_started smile" in backend.log())
        tab.page.reload()
        expect(tab["output"]).to_have_text("That is a smile.")
        assert len(tab.sockets) >= 2 and tab.session == first
        assert sum(address.endswith("/ticket") for address in tab.addresses) == 1

        unsigned = {"type": "gesture_started", "label": "smile", "metadata": {"visitor": visitor}}
        assert httpx.post(f"{backend.url}/webhook", json=unsigned).status_code == 401
        assert httpx.post(f"{backend.url}/finish?session={first}").status_code == 404, "another visitor"

        tab.press("Done")
        expect(tab["output"]).to_contain_text(re.compile(r"frames: joy. Your smiles so far: [1-9]\."))
        rows = list(csv.DictReader(tab.page.request.get(f"{backend.url}/table.csv").text().splitlines()))
        assert f"of {len(rows)} frames" in tab["output"].inner_text() and rows[-1]["label"] == "joy"
        wait_until(lambda: f"{visitor}: face_lost" in backend.log())
        assert shop.summary(first)["code"] == "session_not_found"
        assert tab.errors == []


def test_the_browser_example_and_the_manuals_snippets_work(project, window, visit, tmp_path):
    window.add_init_script(SLOW_CAMERA)
    manual = (ROOT / "docs/javascript.md").read_text("utf-8")
    folder = shutil.copytree(ROOT / "examples", tmp_path / "examples")
    with site(folder) as origin, Server(allowed_origins=origin) as server:
        html, node = (
            re.search(rf"```{language}\n(.*?)```", manual, re.DOTALL)[1].replace(":8000", f":{server.port}")
            for language in ("html", "js")
        )
        assert len(html.splitlines()) <= 10
        (folder / "smile.html").write_text(html)
        tab = visit(f"{origin}/smile.html", film_of=story((SMILING, 10)))
        expect(tab["body"]).to_have_css("background-color", "rgb(255, 215, 0)")

        tab.page.goto(f"{origin}/browser.html")
        tab["#server"].fill(server.url)
        tab.press("Start")
        expect(tab["output"]).to_have_text("Now: joy. So far: joy.")
        tab.page.close()

        (project / "face.jpg").write_bytes(jpeg(SMILING))
        write_video(project / "clip.mp4", story((SMILING, 10)))
        assert run("node", "--input-type=module", cwd=project, stdin=node).split() == ["joy"] * 3
