"""The live page with a dropped picture or video."""

import json

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.faces import CALM, SMILING, encode, pair, story, write_video


@pytest.fixture(scope="module")
def clip():
    return story((None, 6), (CALM, 15), (SMILING, 24))


def test_a_dropped_picture_gets_a_box_on_each_face_and_a_bad_file_loses_nothing(server, visit):
    tab = visit(server.url)
    tab.reaches("idle")
    tab.drop("pair.jpg", encode(pair()), "image/jpeg")
    tab.reaches("still")
    expect(tab[".box"]).to_have_count(2)
    picture, faces = (
        tab["#still"].bounding_box(),
        server.http.post("/v1/images", content=encode(pair())).json()["faces"],
    )
    for outline, seen in zip(tab[".box"].all(), faces, strict=True):
        drawn = np.subtract([*outline.bounding_box().values()], [picture["x"], picture["y"], 0, 0])
        assert drawn * pair().shape[1] / picture["width"] == pytest.approx([*seen["box"].values()], abs=2)
    tab.assert_quiet(server.url)

    tab.drop("notes.txt", b"no picture here", "text/plain")
    tab.reaches("failed")
    expect(tab["#curtain"]).to_contain_text("This is not a video")
    assert json.loads(tab.download("Download JSON"))["source"] == "pair.jpg"


@pytest.mark.parametrize(
    ("name", "codec", "playable"), [("a.webm", "libvpx", True), ("a.avi", "mpeg4", False)]
)
def test_a_videos_results_follow_the_player(server, visit, clip, tmp_path, name, codec, playable):
    tab = visit(server.url)
    with tab.page.expect_file_chooser() as chooser:
        tab.press("Open a file")
    chooser.value.set_files(write_video(tmp_path / name, clip, codec))
    tab.reaches("video")
    assert tab["#video"].is_visible() == playable
    assert ("cannot display" in tab["#notice"].inner_text()) != playable
    expect(tab["#hint"]).to_have_text("No face in view")
    expect(tab["#verdict"]).to_have_text("joy")

    smile = tab["#episodes button"].filter(has_text="joy")
    smile.press("Enter")
    expect(tab[".box"]).to_contain_text("joy")
    expect(smile).to_have_attribute("aria-current", "true")
    assert (tab["#video"].evaluate("video => video.currentTime") > 0.6) == playable
    tab["#position"].press("Home")
    expect(tab[".box"]).to_have_count(0)
    tab.press("Play")
    expect(tab["#clock"]).to_have_text("0:01.4 / 0:01.4")
    expect(tab["#play"]).to_have_text("Play")
    assert len(json.loads(tab.download("Download JSON"))["frames"]) == len(clip)
    tab.assert_quiet(server.url)


def test_a_video_that_breaks_part_way_is_an_error_not_a_short_answer(server, visit, clip, tmp_path):
    path = write_video(tmp_path / "cut.mp4", clip, movflags="faststart")
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    tab = visit(server.url)
    tab.reaches("idle")
    tab["#file"].set_input_files(path)
    tab.reaches("failed")
    expect(tab["#curtain"]).to_contain_text("damaged or cut short")
    expect(tab["#json"]).to_be_disabled()
