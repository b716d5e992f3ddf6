"""The page and the API reference behind a key and a prefix, with awkward names."""

import csv
import json
import shutil
from re import compile as pattern

import pytest
from playwright.sync_api import expect

from mien.columns import frame_columns
from mien.core.manifest import MANIFEST, SHIPPED
from mien.reports.csv_text import csv_line
from tests.browser import Tab
from tests.faces import SMILING, face, jpeg, scene
from tests.javascript import LossyLink
from tests.processes import Server

KEY = "open-sesame"
ODD_NAME = "<i>mine #1?"
ODD_LABELS = ["<b>rest</b>", "__proto__", 'a,"b"', "-1", "=1+1", "悲しみ", "@home"]
ODD_JOY = "=1+1"


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    """With a key, a path prefix, a low limit on faces, and a model whose names are awkward."""
    models = tmp_path_factory.mktemp("models")
    manifest = shutil.copytree(SHIPPED / "lbp", models / ODD_NAME) / MANIFEST
    content = json.loads(manifest.read_text())
    content["settings"]["labels"] = ODD_LABELS
    manifest.write_text(json.dumps(content))
    with Server(api_keys=KEY, root_path="/faces", max_faces=3, model_dir=models) as running:
        yield running


def give_key(tab, key):
    tab.reaches("key")
    expect(tab["#key"]).to_be_focused()
    tab.page.keyboard.type(f"{key}\n")


@pytest.fixture(scope="module")
def tab(guarded, window):
    """It has been given a wrong key, and then the right one."""
    tab = Tab(window.new_page())
    tab.page.goto(f"{guarded.url}/faces")
    give_key(tab, "wrong")
    expect(tab["#curtain"]).to_contain_text("not accepted")
    assert all("401" in error for error in tab.errors)
    give_key(tab, KEY)
    tab.reaches("idle")
    yield tab
    assert tab.crashes == []


def test_a_key_is_kept_out_of_addresses_and_storage_under_a_prefix(guarded, tab):
    tab.sees(scene(face(SMILING)))
    with tab.page.expect_response(lambda response: response.status == 201) as created:
        tab.start_camera()
    expect(tab["#label"]).to_have_text("joy")
    tab.press("Stop")

    secrets = (KEY, created.value.json()["token"])
    assert not any(secret in address for address in tab.addresses + tab.sockets for secret in secrets)
    assert tab.page.evaluate("localStorage.length + sessionStorage.length + document.cookie.length") == 0
    tab.errors = [error for error in tab.errors if not pattern("401|422").search(error)]
    assert tab.addresses.pop(0) == f"{guarded.url}/faces"
    tab.assert_quiet(f"{guarded.url}/faces/")


def test_results_outlast_a_server_that_comes_back_and_demands_a_key(server, guarded, visit):
    with LossyLink(server) as link:
        tab = visit(link.url)
        tab.sees(scene(face(SMILING)))
        tab.start_camera()
        link.lead_to(guarded)
        give_key(tab, KEY)
        tab.reaches("idle")
        assert tab.results()["frames"][-1]["faces"][0]["label"] == "joy"


def test_names_stay_text_on_the_page_and_in_a_spreadsheet(tab):
    name = "=<u>me</u>.jpg"
    tab.drop(name, jpeg(SMILING), "image/jpeg")
    expect(tab["#label"]).to_have_text("joy")
    tab["#model"].select_option(ODD_NAME)
    expect(tab["#bars .name"]).to_have_text(ODD_LABELS)
    expect(tab["#label"]).to_have_text(ODD_JOY)
    expect(tab["#status"]).to_have_text(name)
    expect(tab["b, i, u"]).to_have_count(0)
    colors = tab["#bars .bar"].evaluate_all(
        "bars => bars.map((bar) => bar.style.getPropertyValue('--color'))"
    )
    assert len(set(colors)) == len(ODD_LABELS)

    table = tab.download("Download CSV")
    assert table.startswith(csv_line(column.name for column in frame_columns(ODD_LABELS)))
    header, row = csv.reader(table.splitlines())
    first = header.index(ODD_LABELS[0])
    assert (row[0], row[4]) == (f"'{name}", f"'{ODD_JOY}")
    assert sum(map(float, row[first : first + len(ODD_LABELS)])) == pytest.approx(1, abs=0.01)


def test_the_api_reference_stays_in_its_prefix_and_begins_with_a_session(guarded, visit):
    tab = visit(f"{guarded.url}/faces/docs")
    expect(tab[".opblock-summary-path"].first).to_have_attribute("data-path", "/v1/sessions")
    tab.assert_quiet(f"{guarded.url}/faces/")

    # Where "Try it out" sends, what it offers for a session, and what the reference says of results.
    description = guarded.http.get("/faces/openapi.json").json()
    assert description["servers"] == [{"url": "/faces"}]
    example = description["paths"]["/v1/sessions"]["post"]["requestBody"]["content"]["application/json"]
    assert guarded.as_caller(KEY).session(**example["example"])
    fields = description["components"]["schemas"]["FaceResult"]["properties"]
    assert fields["intensity"]["description"].startswith("How strongly it is shown")
