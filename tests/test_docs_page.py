"""Every form of /docs works as it is offered, and so does what generators make of the description."""

import json
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.faces import CALM, SMILING, jpeg, story, write_video
from tests.processes import PATIENCE_S, Server, wait_until

DESCRIPTION = json.loads((Path(__file__).parents[1] / "openapi/openapi.json").read_text())
OPERATIONS = [
    (method, path, each) for path, methods in DESCRIPTION["paths"].items() for method, each in methods.items()
]


def test_execute_succeeds_on_every_form_with_only_its_required_inputs_filled(browser, tmp_path):
    (tmp_path / "default/calls").mkdir(parents=True)
    video = write_video(tmp_path / "default/calls/1.mp4", story((CALM, 2)))
    (calm := tmp_path / "calm.jpg").write_bytes(jpeg(CALM))
    (smiling := tmp_path / "smiling.jpg").write_bytes(jpeg(SMILING))
    with (
        Server(max_faces=5, storage_url=tmp_path.as_uri()) as server,
        browser.new_context(reduced_motion="reduce") as context,
    ):
        page, ids, pressed = context.new_page(), {"models": "default"}, 0
        page.set_default_timeout(1000 * PATIENCE_S)
        page.goto(f"{server.url}/docs")
        # Laying the long examples out would take most of the time.
        page.add_style_tag(content=".responses-wrapper, section.models { display: none !important }")
        # What is deleted goes last.
        for method, path, operation in sorted(
            OPERATIONS, key=lambda each: (each[0] == "delete", each[0] == "delete" and -len(each[1]))
        ):
            form = page.locator(f"[id$='-{operation['operationId']}'].opblock")
            form.locator(".opblock-summary-control").dispatch_event("click")
            form.locator("button.try-out__btn").dispatch_event("click")
            if "{" in path:
                form.locator("tr[data-param-in=path] input").fill(ids[path.split("/")[2]])
                # The page takes typed text in after a pause, by its own clock.
                page.evaluate("new Promise((resolve) => setTimeout(resolve, 400))")
            # JSON goes first, since the page would carry a form's inputs over into it.
            offered = operation.get("requestBody", {}).get("content", [None])
            for media_type in sorted(offered, key=lambda each: each != "application/json"):
                if media_type == "application/json" and path.endswith(("gestures", "baseline")):
                    # These need a face, which no example can supply. Their first forms take files.
                    continue
                if media_type and path != "/v1/gestures":
                    form.locator(".body-param-content-type select").select_option(media_type)
                if path == "/v1/gestures" and media_type:
                    for part, file in (("rest", calm), ("examples", smiling)):
                        form.locator(f"tr[data-property-name={part}] input[type=file]").set_input_files(file)
                elif media_type and media_type != "application/json":
                    place = (
                        "tr[data-property-name=file] "
                        if "form" in media_type
                        else ".opblock-section-request-body "
                    )
                    form.locator(f"{place}input[type=file]").set_input_files(
                        video if path in ("/v1/videos", "/v1/jobs") else calm
                    )
                with page.expect_response(
                    lambda response: response.request.resource_type == "fetch"
                ) as answer:
                    form.locator("button.execute").dispatch_event("click")
                assert answer.value.ok, (method, path, media_type, answer.value.status)
                if (
                    method == "post"
                    and path in ("/v1/sessions", "/v1/jobs")
                    and media_type == "application/json"
                ):
                    ids[path.split("/")[2]] = answer.value.json()["id"]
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
    numbers = [each for each in schemas_in(DESCRIPTION) if each.get("type") in ("number", "integer")]
    assert len(numbers) > 100 and {each.get("format") for each in numbers} == {"double", "int64"}
    for parameter in (each for *_, operation in OPERATIONS for each in operation.get("parameters", [])):
        for schema in parameter["schema"].get("anyOf", [parameter["schema"]]):
            assert schema.get("items", schema)["type"] in (
                "string",
                "number",
                "integer",
                "boolean",
                "null",
            ), parameter


def test_what_a_generated_go_client_sends_is_read(server, tmp_path):
    """It calls every body JSON, and sends `null` for one that is left out."""
    as_json, video = {"Content-Type": "application/json"}, write_video(tmp_path / "a.mp4", story((CALM, 2)))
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
