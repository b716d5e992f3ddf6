"""Generated requests and damaged input get a declared reply, never a failure or a hang.

FUZZ_ROUNDS=20 makes each test twenty times as long.
"""

import base64
import json
import os
import random

import httpx
import jsonschema_rs
import pytest
import schemathesis
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_headers_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from tests.faces import CALM, encode, face, scene, write_video
from tests.processes import Server, exchange
from tests.test_operations import ROOT

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "1"))
CHECKS = [
    not_a_server_error,
    status_code_conformance,
    content_type_conformance,
    response_headers_conformance,
    response_schema_conformance,
]
SCHEMA = schemathesis.openapi.from_path(ROOT / "openapi" / "openapi.json")
OPERATIONS = {result.ok().label: result.ok() for result in SCHEMA.get_all_operations()}
PICTURE = scene(face(CALM, 60, 60, 60), size=(120, 120))


@pytest.fixture(scope="module")
def target():
    # Damage to a header can declare a picture that is allowed, but slow.
    with Server(max_pixels=2_000_000) as running:
        yield running
        assert "traceback" not in running.log()


def mutations(original, count, seed):
    chance = random.Random(seed)
    for _ in range(count * ROUNDS):
        damaged = bytearray(original)
        for _ in range(chance.randint(1, 4)):
            # Headers are at the ends, and hold most of what can be misread.
            reach = chance.randrange(min(len(damaged), chance.choice([60, 700, 10**9])) + 1)
            at = reach if chance.random() < 0.7 else len(damaged) - reach
            filling = chance.choice(
                [chance.randbytes(1), chance.randbytes(4), b"\xff" * 4, b"\0" * 4, b"9", b""]
            )
            damaged[at : at + chance.choice([len(filling)] * 8 + [0, 10**9])] = filling
        yield bytes(damaged)


def check_declared(label, response):
    """The status, once the reply has been found to match the description."""
    operation = OPERATIONS[label]
    operation.Case(path_parameters={"id": "any"}).validate_response(response, checks=CHECKS)
    return response.status_code


@pytest.mark.parametrize("label", OPERATIONS)
def test_generated_requests_get_declared_replies(target, label):
    @settings(max_examples=20 * ROUNDS, suppress_health_check=list(HealthCheck))
    @given(
        st.one_of(OPERATIONS[label].as_strategy(generation_mode=mode) for mode in GenerationMode),
        st.booleans(),
    )
    def run(case, is_grounded):
        if is_grounded and "{id}" in label:
            case.path_parameters["id"] = target.session()
        if is_grounded and label.endswith(("/frames", "/images")):
            case.body, case.media_type = encode(PICTURE), "application/octet-stream"
        case.call_and_validate(base_url=target.url, checks=CHECKS)

    run()


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "BMP", "TIFF", "GIF", "AVIF", "HEIF", "PPM"])
def test_damaged_images_count_only_when_they_are_accepted(target, kind):
    session = target.session()
    statuses = [
        check_declared("POST /v1/sessions/{id}/frames", target.frame(session, image))
        for image in mutations(encode(PICTURE, kind), 25, kind)
    ]
    assert 400 in statuses
    assert target.summary(session)["frame_count"] == statuses.count(200)


@pytest.mark.parametrize(("name", "codec"), [("a.mp4", "libx264"), ("a.webm", "libvpx"), ("a.avi", "mpeg4")])
def test_damaged_videos_get_declared_replies(target, tmp_path, name, codec):
    video = write_video(tmp_path / name, [PICTURE] * 3, codec).read_bytes()
    replies = (target.http.post("/v1/videos", content=damaged) for damaged in mutations(video, 25, name))
    assert 400 in {check_declared("POST /v1/videos", reply) for reply in replies}


@pytest.mark.parametrize("route", ["/v1/images", "/v1/videos"])
def test_damaged_forms_get_declared_replies(target, route):
    headers = {"Content-Type": "multipart/form-data; boundary=edge"}
    form = httpx.Request(
        "POST", route, headers=headers, data={"a": "b"}, files={"file": encode(PICTURE, "GIF")}
    ).read()
    replies = [target.http.post(route, content=body, headers=headers) for body in mutations(form, 50, route)]
    for kind in (
        "multipart/form-data",
        "multipart/form-data; boundary=",
        f"multipart/x; boundary={'e' * 999}",
    ):
        replies.append(target.http.post(route, content=form, headers={"Content-Type": kind}))
    assert 422 in {check_declared(f"POST {route}", reply) for reply in replies}


@pytest.mark.parametrize("mode", ["all", "latest"])
def test_damaged_stream_messages_each_get_one_declared_reply(target, mode):
    described = json.loads((ROOT / "openapi" / "asyncapi.json").read_bytes())
    replies = [described["channels"]["stream"]["messages"][name]["payload"] for name in ("result", "error")]
    validator = jsonschema_rs.validator_for({"oneOf": replies, "components": described["components"]})
    message = json.dumps({"timestamp_ms": 1.5, "image": base64.b64encode(encode(PICTURE)).decode()}).encode()
    session, accepted = target.session(), 0
    with target.stream(session, f"?mode={mode}") as stream:
        for damaged in mutations(message, 100, mode):
            reply = exchange(stream, damaged.decode("latin-1"))
            validator.validate(reply)
            accepted += "error" not in reply
    assert target.summary(session)["frame_count"] == accepted > 0


@pytest.mark.parametrize("model", ["default", "lbp", "daf"])
def test_any_allowed_options_and_times_leave_a_session_that_can_be_read(target, model):
    times = st.none() | st.floats(0, 2**53 - 1) | st.floats(0, 3000)

    @settings(max_examples=10 * ROUNDS)
    @given(st.none() | st.floats(0.001, 1000), st.floats(0, 3.6e6), st.lists(times, min_size=3, max_size=6))
    def run(fps, min_episode_ms, timestamps):
        session = target.session(model=model, fps=fps, min_episode_ms=min_episode_ms)
        for timestamp in timestamps:
            stamp = {} if timestamp is None else {"timestamp_ms": timestamp}
            check_declared("POST /v1/sessions/{id}/frames", target.frame(session, encode(PICTURE), **stamp))
        assert check_declared("GET /v1/sessions/{id}", target.http.get(f"/v1/sessions/{session}")) == 200

    run()
