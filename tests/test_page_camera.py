"""The live page with a camera."""

import functools
import itertools
import json
from re import compile as pattern

import pytest
from playwright.sync_api import expect

from mien.core.actions import ACTIONS
from mien.core.face.points import POINT_NAMES
from mien.core.results import FrameResult
from tests.browser import SLOW_CAMERA, film, frame_table, ready_tab
from tests.faces import CALM, SMILING, face, pair, scene, story
from tests.processes import wait_until

CALM_PAIR = scene(face(CALM, 170, width=150), face(CALM, 470))
HAS_JOYS_COLOR = """(canvas) => {
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    const isJoy = (at) => [0xf5, 0x9e, 0x0b].every((level, part) => Math.abs(data[at + part] - level) < 4);
    return data.some((_, at) => at % 4 === 0 && isJoy(at));
}"""


@pytest.fixture(scope="module")
def shared_tab(server, window):
    window.add_init_script(SLOW_CAMERA)
    return ready_tab(window, server.url)


@pytest.fixture
def tab(shared_tab):
    yield shared_tab
    shared_tab.start_over()


def given(tab):
    return [seen["id"] for seen in tab.results()["frames"][-1]["faces"] if seen["baseline"] == "given"]


def test_the_camera_runs_only_between_start_and_stop_and_its_results_can_be_saved(server, tab, camera):
    film(camera, story((SMILING, 10)))
    tab.page.context.grant_permissions(["camera"])
    tab.page.evaluate("window.isStaged = false")
    tab["#points"].check()
    tab.reaches("idle")
    assert tab["#video"].evaluate("video => video.srcObject") is None
    tab.start_camera()
    for panel in ("#label", "#verdict", ".box", "#episodes li", ".bar.leading"):
        expect(tab[panel].first).to_contain_text("joy")
    expect(tab[".action"]).to_have_count(len(ACTIONS))
    expect(tab[".action.leading"].filter(has_text="smile")).to_be_visible()
    expect(tab["#valence .value"]).to_have_text(pattern(r"0\.[5-9]|1\.0"))
    expect(tab["#gestures [aria-current=true]"]).to_have_text(["smile"])
    assert tab["#key-points path"].get_attribute("d").count("M") == len(POINT_NAMES)
    assert tab["#gaze path"].get_attribute("d").count("M") == 1
    expect(tab["#pace dd"]).to_have_text([pattern(r"^\d+ fps"), pattern(r"^\d+ ms")])
    for chart in ("#gallery", "#path", "#timeline"):
        wait_until(functools.partial(tab[chart].evaluate, HAS_JOYS_COLOR))
    live = tab.results()
    assert live["summary"]["frame_count"] == len(live["frames"])
    track = tab["#video"].evaluate_handle("video => video.srcObject.getTracks()[0]")

    with tab.page.expect_response(lambda response: response.request.method == "DELETE"):
        tab["#camera"].dblclick()
    tab.reaches("stopped")
    expect(tab["#gestures [aria-current=true]"]).to_have_count(0)
    assert track.evaluate("track => track.readyState") == "ended"
    assert server.summary(tab.session)["code"] == "session_not_found"

    saved = tab.results()
    assert saved["summary"]["verdict"]["label"] == "joy"
    frames = [FrameResult.from_json(json.dumps(frame)) for frame in saved["frames"]]
    labels, gestures = saved["model"]["labels"], saved["summary"]["options"]["gestures"]
    assert tab.download("Download CSV") == frame_table("camera", frames, labels, gestures, points=True)
    tab.assert_quiet(server.url)


def test_a_refused_camera_and_an_empty_room_are_explained(tab):
    tab.page.context.clear_permissions()
    tab.page.evaluate("window.isStaged = false")
    tab.press("Start camera")
    tab.reaches("no-camera")
    expect(tab["#curtain"]).to_contain_text("not allowed to use the camera")

    tab.sees(scene())
    tab.start_camera()
    expect(tab["#hint"]).to_have_text("No face in view")
    tab.press("Set my neutral face")
    notice = tab.notice("No face is in view")
    tab.sees(scene(face(CALM)))
    expect(tab["#subject"]).to_have_text("face 1")
    assert notice.count() == 0


def test_the_panels_and_downloads_have_the_servers_account_of_every_face(server, tab):
    def has_happened(kind, face_id):
        events = server.http.get(f"/v1/sessions/{tab.session}/events").json()["events"]
        return (kind, face_id) in [(event["type"], event["face_id"]) for event in events]

    tab["#max-faces"].select_option("1")
    tab.sees(scene())
    tab.start_camera()
    for number, x in enumerate((80, 560), start=1):
        tab.sees(scene(face(SMILING, x, 100, 90)))
        wait_until(lambda number=number: has_happened("expression_started", number))
        # Or the next face could pass for this one, after a long step between two frames.
        tab.sees(scene())
        wait_until(lambda number=number: has_happened("face_lost", number))
    tab.sees(scene(face(CALM, 200, 340, 90)))
    expect(tab["#label"]).to_have_text("neutral")

    summary = tab.stop_and_compare(server)["summary"]
    assert sorted(bool(seen["episodes"]) for seen in summary["faces"]) == [False, True, True]
    expect(tab["#episodes li"]).to_have_count(sum(len(seen["episodes"]) for seen in summary["faces"]))
    assert not summary["options"]["record"], "a page that is left open must not fill the server"
    expect(tab["#verdict"]).to_have_text(summary["verdict"]["label"])
    expect(tab["#verdict-scope"]).to_have_text("all faces together")
    expect(tab["#face-verdicts .name"]).to_have_text(["joy", "joy", "neutral"])


def test_each_of_two_faces_has_and_forgets_its_own_neutral_face_on_a_phone(server, tab):
    tab.page.set_viewport_size({"width": 320, "height": 568})
    tab.sees(CALM_PAIR)
    tab.start_camera()
    expect(tab[".box"]).to_have_text([pattern("^1 · neutral"), pattern("^2")])
    assert tab[".box"].first.bounding_box()["x"] > tab[".box"].last.bounding_box()["x"], "mirrored"
    for number in (1, 2):
        tab["#faces input:checked"].press("ArrowRight")
        expect(tab["#subject"]).to_have_text(f"face {number}")
        tab.press("Set my neutral face")
        expect(tab["#baseline"]).to_contain_text("set by you")
    assert sorted(given(tab)) == [1, 2]
    tab.press("Forget this neutral face")
    expect(tab["#baseline"]).not_to_contain_text("set by you")
    assert given(tab) == [1]
    assert tab["html"].evaluate("page => page.scrollWidth") == 320
    tab.assert_quiet(server.url)


def test_a_neutral_face_outlasts_an_absence_and_can_be_set_beside_a_bystander(server, tab):
    tab.sees(scene(face(CALM, 140)))
    tab.start_camera()
    expect(tab["#subject"]).to_have_text("face 1")
    tab.press("Set my neutral face")
    expect(tab["#baseline"]).to_contain_text("set by you")
    tab.sees(scene())
    expect(tab["#baseline"]).to_contain_text("is kept")
    left_ms = server.summary(tab.session)["last_timestamp_ms"]
    wait_until(lambda: server.summary(tab.session)["last_timestamp_ms"] > left_ms + 1100)
    tab.sees(scene(face(CALM, 480, width=160)))
    tab.notice("Face 2 has been given")
    expect(tab["#baseline"]).to_contain_text("set by you")
    tab.press("Forget this neutral face")
    tab.notice("forgotten")

    tab.sees(CALM_PAIR)
    tab["#max-faces"].select_option("1")
    expect(tab["#hint"]).to_contain_text("not followed: 1")
    expect(tab["#baseline"]).not_to_contain_text("set by you")
    tab.press("Set my neutral face")
    expect(tab["#baseline"]).to_contain_text("set by you")


def test_a_click_chooses_whom_to_follow_and_a_covered_face_is_called_unreadable(tab):
    tab["#max-faces"].select_option("1")
    tab.sees(pair())
    tab.start_camera()
    expect(tab["#hint"]).to_contain_text("Click one")
    expect(tab["#label"]).to_have_text("joy")
    size = tab["#picture"].bounding_box()
    # The camera's picture is mirrored.
    tab["#picture"].click(position={"x": size["width"] * (1 - 470 / 640), "y": size["height"] / 2})
    expect(tab["#label"]).to_have_text("neutral")
    expect(tab["#area"]).to_be_checked()

    masked = pair()
    masked[245:330, 405:535] = (190, 210, 235)
    tab.sees(masked)
    for panel in ("#label", ".box", "#hint"):
        expect(tab[panel]).to_contain_text("not readable", ignore_case=True)
    tab.sees(pair())
    expect(tab["#label"]).to_have_text("neutral")
    tab["#area"].click()
    expect(tab["#label"]).to_have_text("joy")


def test_the_panels_follow_the_chosen_person_through_an_absence_and_a_new_session(tab):
    bystander = face(CALM, 470)
    tab.sees(scene(bystander))
    tab.start_camera()
    expect(tab["#subject"]).to_have_text("face 1")
    tab.sees(scene(bystander, face(SMILING, 170, width=130)))
    tab[".box"].filter(has_text="joy").click()
    expect(tab["#subject"]).to_have_text("face 2")
    tab.sees(scene(bystander))
    expect(tab["#hint"]).to_have_text("Face 2 is not in view")
    tab.sees(scene(bystander, face(SMILING, 100, 110, 100)))
    expect(tab["#label"]).to_have_text("joy")

    earlier = tab["#earlier li"].count()
    tab["#points"].check()
    expect(tab["#earlier li"]).to_have_count(earlier + 1)
    expect(tab[".box"]).to_have_count(2)
    expect(tab["#label"]).to_have_text("joy")


def test_a_camera_that_stalls_or_ends_is_named_wherever_the_page_is_scrolled_and_the_server_times_it(
    server, tab
):
    lit = "#gestures [aria-current=true]"
    tab.sees(scene(face(SMILING)))
    tab.start_camera()
    expect(tab[lit]).to_have_count(1)
    tab["footer"].scroll_into_view_if_needed()
    tab.page.evaluate("isSilent = true")
    silence = tab.notice("No new pictures")
    expect(tab[lit]).to_have_count(0)
    tab.sees(scene(face(CALM)))
    expect(tab["#label"]).to_have_text("neutral")
    expect(silence).to_have_count(0)
    assert len(tab.sockets) == 1
    saved = tab.stop_and_compare(server)
    times = [frame["timestamp_ms"] for frame in saved["frames"]]
    stall_ms = max(later - earlier for earlier, later in itertools.pairwise(times))
    assert 0 < sum(seen["time_ms"]["joy"] for seen in saved["summary"]["faces"]) < times[-1] - stall_ms + 100

    tab.sees(scene(face(SMILING)))
    tab.start_camera()
    expect(tab[lit]).to_have_count(1)
    expect(tab["#episodes li"].first).to_be_visible()
    tab["footer"].scroll_into_view_if_needed()
    tab.page.evaluate("cameras.at(-1).getTracks()[0].stop()")
    tab.notice("The camera was disconnected")
    expect(tab[lit]).to_have_count(0)
    assert tab.results()["summary"]["faces"][0]["episodes"][0]["end_ms"] is not None
