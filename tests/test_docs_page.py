"""Every form of /docs works as it is offered, and so does what generators make of the description."""

import json
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.faces import CALM, SMILING, jpeg, story, write_video
from tests.processes import PATIENCE_S, Server, wait_until

JSON = "application/json"
DESCRIPTION = json.loads((Path(__file__).parents[1] / "openapi/openapi.json").read_text())
OPERATIONS = [
    (method, path, each) for path, methods in DESCRIPTION["paths"].items() for method, each in methods.items()
]


def without_answers(description):
    """Drawing the schemas of the answers would take most of the time, and no form depends on them."""
    for operation in (each for methods in description["paths"].values() for each in methods.values()):
        status, success = min(operation["responses"].items())
        media_types = {each: {} for each in success.get("content", ())}
        operation["responses"] = {status: success | {"content": media_types}}
    schemas = description["components"].pop("schemas")
    kept = description["components"]["schemas"] = {}
    while (
        missing := set(re.findall(r'"#/components/schemas/([^"]+)"', json.dumps(description))) - kept.keys()
    ):
        kept |= {name: schemas[name] for name in missing}
    return description


def choose_files(form, path, media_type, files):
    if path == "/v1/gestures":
        for part, who in (("rest", CALM), ("examples", SMILING)):
            form.locator(f"tr[data-property-name={part}] input[type=file]").set_input_files(files[who])
        return
    form.locator(".body-param-content-type select").select_option(media_type)
    if media_type != JSON:
        place = "tr[data-property-name=file]" if "form" in media_type else ".opblock-section-request-body"
        file = files["video" if path in ("/v1/videos", "/v1/jobs") else CALM]
        form.locator(f"{place} input[type=file]").set_input_files(file)


def test_execute_succeeds_on_every_form_with_only_its_required_inputs_filled(browser, tmp_path):
    (tmp_path / "default/calls").mkdir(parents=True)
    files = {"video": write_video(tmp_path / "default/calls/1.mp4", story((CALM, 2)))}
    for who in (CALM, SMILING):
        files[who] = tmp_path / f"{who}.jpg"
        files[who].write_bytes(jpeg(who))
    with (
        Server(max_faces=5, storage_url=tmp_path.as_uri()) as server,
        browser.new_context(reduced_motion="reduce", viewport={"width": 480, "height": 100}) as context,
    ):
        page, ids, pressed = context.new_page(), {"models": "default"}, 0
        page.set_default_timeout(1000 * PATIENCE_S)
        described = without_answers(server.http.get("/openapi.json").json())
        page.route("**/openapi.json", lambda route: route.fulfill(json=described), times=1)
        page.goto(f"{server.url}/docs")
        page.add_style_tag(content=".responses-wrapper, section.models { display: none !important }")
        # What is deleted goes last, and its parts before it.
        for method, path, operation in sorted(
            OPERATIONS, key=lambda each: (each[0] == "delete") / len(each[1])
        ):
            form, kind = page.locator(f"[id$='-{operation['operationId']}'].opblock"), path.split("/")[-1]
            form.locator(".opblock-summary-control").dispatch_event("click")
            form.locator("button.try-out__btn").dispatch_event("click")
            if "{" in path:
                form.locator("tr[data-param-in=path] input").fill(ids[path.split("/")[2]])
                # The page takes typed text in after a pause, by its own clock.
                page.evaluate("new Promise((resolve) => setTimeout(resolve, 400))")
            # JSON goes first, since the page would carry a form's inputs over into it.
            offered = operation.get("requestBody", {}).get("content", [None])
            for media_type in sorted(offered, key=lambda each: each != JSON):
                if media_type == JSON and kind in ("gestures", "baseline"):
                    # These need a face, which no example can supply. Their first forms take files.
                    continue
                if media_type:
                    choose_files(form, path, media_type, files)
                with page.expect_response(lambda each: each.request.resource_type == "fetch") as answer:
                    form.locator("button.execute").dispatch_event("click")
                assert answer.value.ok, (method, path, media_type, answer.value.status)
                if media_type == JSON and kind in ("sessions", "jobs"):
                    ids[kind] = answer.value.json()["id"]
                pressed += 1
            form.locator(".opblock-summary-control").dispatch_event("click")
        expect(page.locator(".opblock")).to_have_count(len(OPERATIONS))
    assert pressed > len(OPERATIONS)


def schemas_in(value):
    if isinstance(value, dict):
        yield value
    for part in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from schemas_in(part)


def test_every_number_states_its_width_and_every_query_is_plain_values():
    plain = "string", "number", "integer", "boolean", "null"
    numbers = [each for each in schemas_in(DESCRIPTION) if each.get("type") in ("number", "integer")]
    assert len(numbers) > 100 and {each.get("format") for each in numbers} == {"double", "int64"}
    for parameter in (each for *_, operation in OPERATIONS for each in operation.get("parameters", [])):
        for schema in parameter["schema"].get("anyOf", [parameter["schema"]]):
            assert schema.get("items", schema)["type"] in plain, parameter


def test_what_a_generated_go_client_sends_is_read(server, tmp_path):
    """It calls every body JSON, and sends `null` for one that is left out."""
    as_json, video = {"Content-Type": JSON}, write_video(tmp_path / "a.mp4", story((CALM, 2)))
    assert server.http.post("/v1/sessions", content=b"null\n", headers=as_json).status_code == 201
    job = server.http.post(
        "/v1/jobs?gestures=smile&gestures=nod", content=video.read_bytes(), headers=as_json
    ).json()
    summary = wait_until(lambda: server.http.get(f"/v1/jobs/{job['id']}").json()["summary"])
    assert summary["options"]["gestures"] == ["smile", "nod"]


@pytest.mark.parametrize("blank", [("", b""), ("blob", b""), (None, "")], ids=["browser", "script", "docs"])
def test_a_baseline_that_was_left_blank_is_no_baseline(server, tmp_path, blank):
    video = write_video(tmp_path / "a.mp4", story((CALM, 2))).read_bytes()
    for route, content in (("/v1/images", jpeg(CALM)), ("/v1/videos", video)):
        with_blank = server.http.post(route, files=[("baseline", blank), ("file", ("a", content))])
        assert with_blank.json() == server.http.post(route, content=content).json()
