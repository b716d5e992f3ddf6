"""A frame may be sent as only the regions that the server asked for."""

import base64
import json
import math
from dataclasses import asdict

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mien
from mien.core.face.finder import shared_finder
from mien.core.face.geometry import Region
from mien.core.options import FrameRegion, SessionOptions, Stamp, checked
from mien.core.pipeline.clock import Timing
from mien.core.pipeline.observe import Plan
from mien.core.pipeline.regions import observe_regions, regions_for
from mien.core.pipeline.sequence import Sequence
from mien.core.pipeline.sheets import pack, shape_of, unpack
from mien.errors import WholeFrameNeededError
from tests.faces import CALM, MASK, SMILING, encode, face, jpeg, scene, story
from tests.processes import exchange

HD = (1280, 720)


def grey(frame):
    return np.ascontiguousarray(frame[..., 1])


def play(server, frames, *, regions=True, model="default", **options):
    with mien.Client(server.url, regions=regions, model=model) as client:
        session = client.session(fps=30, **options)
        return [session.frame(frame, color="rgb") for frame in frames]


def events(results, kind):
    return [index for index, result in enumerate(results) for event in result.events if event.type == kind]


def resent(server):
    return server.metric("mien_whole_frames_needed_total")


def sheet_of(frame, regions):
    return encode(pack(grey(frame), [FrameRegion(**region) for region in regions]))


def first_regions(server, session, frame):
    return server.frame(session, encode(frame), seq=0, regions="[]").json()["next_regions"]


@pytest.mark.parametrize("model", ["default", "lbp", "daf"])
def test_regions_read_as_whole_frames_do(server, model):
    frames = [scene(face(SMILING, 500 + 4 * index, 300, 260, roll=10), size=HD) for index in range(8)]
    before = resent(server)
    parts, whole = (play(server, frames, regions=each, model=model, points=True) for each in (True, False))
    assert resent(server) == before
    for one, other in zip(parts, whole, strict=True):
        (seen,), (expected,) = one.faces, other.faces
        assert len(one.next_regions) == 2
        assert (one.width, one.height, seen.label, seen.quality) == (*HD, expected.label, expected.quality)
        assert asdict(seen.box) == pytest.approx(asdict(expected.box), abs=5)
        assert np.abs(np.subtract(list(seen.points.values()), list(expected.points.values()))).max() < 6


def test_a_face_that_is_not_scaled_gets_the_very_same_results(server):
    frames = [scene(face(SMILING, 300 + index, 220, 70, roll=8)) for index in range(60)]
    before = resent(server)
    parts, whole = (play(server, frames, regions=each) for each in (True, False))
    assert resent(server) == before
    assert all(result.next_regions for result in parts)
    assert [result.faces for result in parts] == [result.faces for result in whole]


def test_a_story_has_the_same_events_and_verdict(workers):
    frames = story((None, 5), (CALM, 25), (SMILING, 35), (None, 35))
    parts, whole = (play(workers[0], frames, regions=each) for each in (True, False))
    assert parts[-1].verdict.label == whole[-1].verdict.label == "joy"
    for kind in ("face_found", "expression_started", "face_lost"):
        assert events(parts, kind) == pytest.approx(events(whole, kind), abs=1)
    assert [result.seq for result in parts] == list(range(len(frames)))


def test_a_face_is_asked_for_at_the_same_size_from_any_camera(server):
    for zoom in (1, 2, 3):
        frame = scene(face(CALM, 320 * zoom, 180 * zoom, 110 * zoom), size=(640 * zoom, 360 * zoom))
        regions = first_regions(server, server.session(), frame)
        assert sum(each["scaled_width"] * each["scaled_height"] for each in regions) < 20_000


@pytest.mark.parametrize("leap", [(45, 0), (80, 0), (-100, 0), (130, 0), (0, 85), (0, -85)])
def test_a_face_that_leaps_out_of_its_region_misses_no_frame(server, leap):
    places = [(250, 240)] * 3 + [(250 + leap[0], 240 + leap[1])] * 2
    frames = [scene(face(CALM, *place)) for place in places]
    before, results = resent(server), play(server, frames)
    assert resent(server) > before
    corners = [(result.faces[0].box.x, result.faces[0].box.y) for result in results]
    assert np.ptp(np.subtract(corners, places), axis=0).max() < 10


def test_a_newcomer_is_noticed_within_half_a_second(server):
    alone, together = scene(face(CALM, 150)), scene(face(CALM, 150), face(SMILING, 500, width=60))
    results = play(server, [alone] * 2 + [together] * 16, max_faces=2)
    assert events(results, "face_found")[1] - 2 <= 15
    assert len(results[-1].faces) == 2
    assert len(results[-1].next_regions) == 3


def pixels_asked_for(result):
    regions = result.next_regions
    return sum(each.scaled_width * each.scaled_height for each in regions) or result.width * result.height


@pytest.mark.parametrize(("width", "within"), [(200, 5), (40, 15)], ids=["at the camera", "far away"])
def test_an_empty_scene_costs_little_and_still_shows_who_comes(server, width, within):
    empty, entered = scene(size=HD), scene(face(CALM, 900, 300, width), size=HD)
    results = play(server, [empty] * 30 + [entered] * 16)
    assert np.mean([pixels_asked_for(result) for result in results[:29]]) < 0.03 * np.prod(HD)
    assert events(results, "face_found")[0] - 30 <= within


@pytest.mark.parametrize("back_at", [(640, 360), (300, 300)], ids=["in its place", "elsewhere"])
def test_a_hidden_face_needs_no_whole_frames_until_it_is_back(server, back_at):
    seen, back = (scene(face(CALM, *place, 200), size=HD) for place in ((640, 360), back_at))
    frames, before = [seen] * 3 + [scene(size=HD)] * 20 + [back] * 2, resent(server)
    results = play(server, frames)
    assert resent(server) - before == 2
    assert max(map(pixels_asked_for, results)) < 0.3 * np.prod(HD)
    assert [len(result.faces) for result in results] == [1] * 3 + [0] * 20 + [1] * 2


@pytest.mark.parametrize("size", [HD, (1920, 1080)])
def test_room_for_a_newcomer_needs_no_whole_frames(server, size):
    before, results = (
        resent(server),
        play(server, [scene(face(CALM, 640, 360, 200), size=size)] * 18, max_faces=4),
    )
    assert resent(server) == before
    assert max(map(pixels_asked_for, results)) < 0.3 * np.prod(size)


def test_a_face_that_the_tracker_doubts_needs_no_whole_frames(server):
    bare = scene(face(CALM, 640, 360, 200), size=HD)
    (seen,), _ = shared_finder().search(grey(bare), 1)
    masked = cv2.fillPoly(bare.copy(), [seen.mesh[MASK, :2].round().astype(np.int32)], (15, 15, 15))
    assert shared_finder().follow(grey(masked), seen.region, quickly=True).is_doubtful
    before, results = resent(server), play(server, [bare] * 2 + [masked] * 8)
    assert resent(server) - before == 1
    assert max(map(pixels_asked_for, results)) < 0.3 * np.prod(HD)
    assert all("covered" in result.faces[0].quality for result in results[2:])


def test_a_bystander_is_counted_from_the_overview(server):
    def frame(index):
        return scene(face(CALM, 200 + 2 * index), *([face(SMILING, 530, width=90)] if index else []))

    results = play(server, map(frame, range(60)))
    assert (results[0].faces_ignored, results[-1].faces_ignored) == (0, 1)


def test_a_cut_is_noticed_at_once_though_the_face_stays(server):
    before = scene(face(CALM, width=90))
    after = np.full_like(before, 20)
    after[120:360, 200:440] = before[120:360, 200:440]
    assert events(play(server, [before] * 5 + [after] * 2), "face_found") == [0, 5]


def test_flaws_are_judged_in_the_whole_picture(server):
    at_the_edge = scene(face(CALM, 75, 360, 260), size=HD)
    dark = scene(face(CALM, 640, 360, 260), size=HD) // 9
    for frame, flaw in ((at_the_edge, "cut_off"), (dark, "dark")):
        first, second = play(server, [frame] * 2)
        assert len(first.next_regions) == 2
        assert flaw in first.faces[0].quality
        assert flaw in second.faces[0].quality


def test_the_camera_may_change_its_size(server):
    results = play(server, [scene(face(CALM))] * 2 + [scene(face(CALM, 640, 480, 260), size=(1280, 960))] * 2)
    assert [(result.width, result.faces[0].id) for result in results] == [(640, 1)] * 2 + [(1280, 1)] * 2


def test_files_and_lossless_pixels_go_whole(server):
    assert play(server, [jpeg(CALM)])[0].next_regions is None
    with mien.Client(server.url, jpeg_quality=None) as client:
        assert client.session().frame(grey(scene(face(CALM)))).next_regions is None
    assert "next_regions" not in server.frame(server.session(), jpeg(CALM)).json()


def test_every_way_of_sending_a_frame_takes_regions(server):
    frame, replies = scene(face(SMILING)), []
    for way in ("query", "json", "two messages", "one message"):
        session = server.session(fps=30)
        regions = first_regions(server, session, frame)
        sheet = sheet_of(frame, regions)
        if way == "query":
            replies.append(server.frame(session, sheet, regions=json.dumps(regions)).json())
        elif way == "json":
            body = {"image": base64.b64encode(sheet).decode(), "regions": regions}
            replies.append(server.http.post(f"/v1/sessions/{session}/frames", json=body).json())
        elif way == "two messages":
            with server.stream(session) as stream:
                replies.append(exchange(stream, sheet, regions=regions))
        else:
            with server.stream(session) as stream:
                assert "seq: " in exchange(stream, b'{"seq": -1}\n' + sheet)["error"]["detail"]
                replies.append(exchange(stream, json.dumps({"regions": regions}).encode() + b"\n" + sheet))
    assert replies == [replies[0]] * 4
    assert replies[0]["faces"][0]["label"] == "joy"


def test_a_refusal_applies_nothing_and_the_stream_goes_on(any_server):
    session = any_server.session(fps=30)
    regions = first_regions(any_server, session, scene(face(CALM, 150)))
    moved = scene(face(CALM, 480))
    with any_server.stream(session) as stream:
        refusal = exchange(stream, sheet_of(moved, regions), seq=1, regions=regions)["error"]
        assert (refusal["code"], refusal["status"]) == ("whole_frame_needed", 409)
        assert any_server.summary(session)["frame_count"] == 1
        assert exchange(stream, encode(moved), seq=1, regions=[])["seq"] == 1


def test_the_image_of_a_refused_label_is_not_taken_for_a_whole_picture(server):
    frame, session = scene(face(CALM)), server.session()
    regions = first_regions(server, session, frame)
    with server.stream(session) as stream:
        assert "error" in exchange(stream, sheet_of(frame, regions), timestamp_ms=-1, regions=regions)
        reply = exchange(stream, encode(frame))
    assert (reply["seq"], reply["width"]) == (1, 640)


def test_a_client_that_keeps_old_regions_cannot_put_a_search_off_for_long(server):
    frame, session = scene(face(CALM)), server.session(max_faces=2)
    regions = first_regions(server, session, frame)
    statuses = [
        server.frame(
            session, sheet_of(frame, regions), timestamp_ms=ms, regions=json.dumps(regions)
        ).status_code
        for ms in (250, 500, 750)
    ]
    assert statuses == [200, 200, 409]


WHOLE = {"x": 0, "y": 0, "width": 640, "height": 480, "scaled_width": 32, "scaled_height": 24}


@pytest.mark.parametrize(
    ("regions", "code", "words"),
    [
        ("[", "invalid_request", "regions"),
        (json.dumps([WHOLE | {"x": 1}]), "invalid_request", "whole picture"),
        (json.dumps([WHOLE | {"y": 10}, WHOLE]), "invalid_request", "hold the others"),
        (json.dumps([WHOLE | {"scaled_width": 641}]), "invalid_request", "larger"),
        (json.dumps([WHOLE | {"scaled_height": 0}]), "invalid_request", "scaled_height"),
        (json.dumps([WHOLE] * 102), "invalid_request", "at most 101"),
        (json.dumps([WHOLE]), "invalid_image", "640×480, but its regions make 32×24"),
    ],
)
def test_bad_regions_are_refused_by_name(server, regions, code, words):
    session = server.session()
    problem = server.frame(session, jpeg(CALM), regions=regions).json()
    assert problem["code"] == code
    assert words in problem["detail"]
    assert server.summary(session)["frame_count"] == 0


def test_a_still_takes_no_regions(server):
    body = {"image": base64.b64encode(jpeg(CALM)).decode(), "regions": [WHOLE]}
    assert "only a session's frames" in server.http.post("/v1/images", json=body).json()["detail"]


FACES = st.builds(Region, st.floats(-0.5, 1.5), st.floats(-0.5, 2), st.floats(0.005, 3), st.floats(-3, 3))
SIDES = st.integers(1, 40) | st.integers(1, 2500)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.lists(FACES, max_size=3), SIDES, SIDES, st.booleans(), st.floats(0, 5))
def test_whatever_is_asked_for_can_be_sent_and_is_taken(analyzer, faces, width, height, search, interval_s):
    extractor = analyzer.model.extractor
    plan = Plan(faces, max(len(faces), 1), search=search, refit=search, interval_s=interval_s)
    if regions := regions_for(extractor, plan, width, height):
        assert checked(Stamp, json.dumps({"regions": list(map(asdict, regions))})).regions == regions
        sheet = pack(np.full((height, width), 77, np.uint8), regions)
        assert all((part == 77).all() for part in unpack(sheet, regions))
        if faces:
            with pytest.raises(WholeFrameNeededError, match="left its region"):
                observe_regions(extractor, sheet, regions, plan)
        else:
            assert observe_regions(extractor, sheet, regions, plan).faces == []


@given(st.integers(1, 130), st.sampled_from([(640, 480), (1920, 1080), (400, 3000)]), st.floats(0.005, 0.2))
def test_the_regions_that_are_asked_for_are_never_refused_or_larger_than_the_picture(
    analyzer, count, size, side
):
    width, height = size
    faces = [
        Region(
            0.1 + 0.06 * (index % 13),
            height / width * (0.1 + 0.08 * (index // 13)),
            side * (1 if index else 3),
            0,
        )
        for index in range(count)
    ]
    regions = regions_for(analyzer.model.extractor, Plan(faces, 200, search=False), width, height)
    assert checked(Stamp, {"regions": regions}).regions == regions
    assert not regions or math.prod(shape_of(regions)) <= width * height


def test_an_empty_scene_is_searched_as_seldom_when_every_frame_in_flight_would_allow_it(analyzer):
    picture, sequence = grey(scene()), Sequence(analyzer.model, SessionOptions(fps=30))
    regions, searched = [FrameRegion(0, 0, 640, 480, 640, 480)], ""
    for _ in range(29):
        frame = observe_regions(analyzer.model.extractor, picture, regions, sequence.plan(Timing()))
        sequence.apply(frame, Timing())
        searched += "." if frame.ignored is None else "S"
    assert searched == "S....S....S...S....S....S...S"
