"""The live page with a dropped picture or video."""

import itertools
from re import compile as pattern

import numpy as np
import pytest
from PIL import ExifTags, Image
from playwright.sync_api import expect

from tests.browser import ready_tab
from tests.commands import call_mien
from tests.faces import CALM, SMILING, encode, face, jpeg, pair, scene, story, write_video
from tests.processes import wait_until

THUMBNAIL = """(picture) => {
    const context = new OffscreenCanvas(32, 24).getContext("2d");
    context.imageSmoothingQuality = "high";
    context.drawImage(picture, 0, 0, 32, 24);
    return [...context.getImageData(0, 0, 32, 24).data];
}"""


def shows(tab, selector, pixels):
    shown = np.reshape(tab[selector].evaluate(THUMBNAIL), (24, 32, 4))[..., :3]
    expected = np.asarray(Image.fromarray(pixels).resize((32, 24), Image.Resampling.BOX), int)
    return tab[selector].is_visible() and np.abs(shown - expected).mean() < 5


@pytest.fixture(scope="module")
def shared_tab(server, window):
    return ready_tab(window, server.url)


@pytest.fixture
def tab(shared_tab):
    yield shared_tab
    shared_tab.start_over()


@pytest.fixture(scope="module")
def clip():
    return [frame[::2, ::2] for frame in story((None, 4), (CALM, 5), (SMILING, 15))]


def test_a_dropped_picture_gets_a_box_on_each_face(server, tab):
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


@pytest.mark.parametrize(
    ("name", "codec", "playable"), [("a.webm", "libvpx", True), ("a.avi", "mpeg4", False)]
)
def test_a_videos_results_follow_the_player(server, tab, clip, tmp_path, name, codec, playable):
    with tab.page.expect_file_chooser() as chooser:
        tab.press("Open a file")
    chooser.value.set_files(write_video(tmp_path / name, clip, codec))
    tab.reaches("video")
    assert tab["#video"].is_visible() == playable
    assert ("cannot display" in tab["#notices"].inner_text()) != playable
    expect(tab["#hint"]).to_have_text("No face in view")
    expect(tab["#verdict"]).to_have_text("joy")

    smile = tab["#episodes button"].filter(has_text="joy")
    smile.press("Enter")
    expect(tab[".box"]).to_contain_text("joy")
    expect(smile).to_have_attribute("aria-current", "true")
    assert (tab["#video"].evaluate("video => video.currentTime") > 0.3) == playable
    tab["#position"].press("Home")
    expect(tab[".box"]).to_have_count(0)
    tab.press("Play")
    expect(tab["#clock"]).to_have_text("0:00.7 / 0:00.7")
    expect(tab["#play"]).to_have_text("Play")
    assert len(tab.results()["frames"]) == len(clip)
    tab.assert_quiet(server.url)


def test_a_video_that_is_cut_short_or_breaks_part_way_never_passes_for_whole(server, tab, clip, tmp_path):
    content = write_video(tmp_path / "a.mp4", clip, movflags="faststart").read_bytes()
    tab.drop("cut.mp4", content[: len(content) * 3 // 4])
    tab.notice("cut short")
    expect(tab["#json"]).to_be_disabled()

    lines = server.http.post("/v1/videos", content=content, headers={"Accept": "application/x-ndjson"}).text
    answer = (
        "".join(lines.splitlines(keepends=True)[:10]) + '{"error": {"status": 413, "detail": "Too long."}}\n'
    )
    tab.page.route(pattern("/videos"), lambda route: route.fulfill(body=answer))
    tab.drop("long.mp4", content)
    expect(tab["#curtain"]).to_contain_text(pattern(r"long.mp4 was read only in part\s*Too long"))
    expect(tab["#verdict-scope"]).to_have_text("only up to 0:00.3")
    saved = tab.results()
    assert saved["partial"] and saved["summary"]["verdict"] == saved["frames"][-1]["verdict"]


def test_the_csv_is_the_command_lines_and_a_videos_verdicts_stay_put(tab, tmp_path, monkeypatch):
    frames = [scene()] * 2 + [pair()] + story((SMILING, 5), (None, 9), (CALM, 3))
    path = write_video(tmp_path / '=é, "a".mp4', frames, times_ms=range(0, 133 * len(frames), 133))
    tab.page.set_viewport_size({"width": 360, "height": 640})
    tab["#file"].set_input_files(path)
    tab.reaches("video")
    monkeypatch.chdir(tmp_path)
    assert call_mien("analyze", path.name, "--csv", "a.csv") == 0
    assert tab.download("Download CSV").encode() == (tmp_path / "a.csv").read_bytes()
    earlier = tab["#earlier li"].count()
    tab["#in-videos"].check()
    expect(tab["#earlier li"]).to_have_count(earlier + 1)
    tab.reaches("video")
    assert "gesture_smile" in tab.download("Download CSV")

    summary, verdicts = tab.results()["summary"], tab[".verdict"].inner_text()
    expect(tab["#face-verdicts li"]).to_have_count(len(summary["faces"]))
    ((owner, episode),) = [(seen["id"], each) for seen in summary["faces"] for each in seen["episodes"]]
    tab[f"#faces label:has-text('Face {max(seen['id'] for seen in summary['faces'])}')"].click()
    tab["#episodes button"].evaluate("row => { row.scrollIntoView(); play.click(); row.click(); }")
    expect(tab["#subject"]).to_have_text(f"face {owner}")
    expect(tab["#play"]).to_have_text("Play")
    expect(tab["#picture"]).to_be_in_viewport(ratio=0.99)
    assert tab["#video"].evaluate("video => video.currentTime * 1000") == pytest.approx(
        episode["peak_ms"], abs=1
    )
    assert tab[".verdict"].inner_text() == verdicts


def test_a_files_content_decides_its_kind_and_it_is_shown_as_the_server_saw_it(server, tab):
    upright = pair()[::2, ::2]
    for kind, orientation, turns in (("WEBP", 6, 1), ("WEBP", 3, 2), ("PNG", 3, 2), ("JPEG", 8, 3)):
        (exif := Image.Exif())[ExifTags.Base.Orientation] = orientation
        name = f"{kind}-{orientation}.mp4"
        tab.drop(name, encode(np.rot90(upright, turns), kind, exif=exif), "video/mp4")
        expect(tab["#status"]).to_have_text(name)
        expect(tab[".box"]).to_have_count(2)
        assert shows(tab, "#still", upright), name

    first, *rest = frames = [
        scene(*faces)[::2, ::2] for faces in ([], [face(SMILING, 200)], [face(SMILING, 400)])
    ]
    gif = encode(first, "GIF", save_all=True, append_images=map(Image.fromarray, rest), duration=100)
    tab.drop("moving.jpg", gif, "image/jpeg")
    tab.reaches("video")
    assert shows(tab, "#animation", first)
    tab["#position"].press("End")
    wait_until(lambda: shows(tab, "#animation", frames[-1]))
    tab.assert_quiet(server.url)

    # The page knows a TIFF by its first bytes. A BMP is offered as a video first.
    for name, kind in {"scan": "TIFF", "bitmap": "BMP"}.items():
        tab.drop(name, encode(upright, kind))
        expect(tab["#status"]).to_have_text(name)
        expect(tab[".box"]).to_have_count(2)
    tab.notice("cannot display")

    tab.drop("cut.gif", gif[: len(gif) * 3 // 4])
    tab.notice(pattern("cut.gif was not read.*cut short"))


def test_no_tag_hides_another_in_a_group_photo(tab):
    places = itertools.product(range(60, 900, 105), range(80, 400, 120))
    tab.drop("group.jpg", encode(scene(*(face(SMILING, x, y, 70) for x, y in places), size=(860, 400))))
    expect(tab[".box"]).to_have_count(24)
    for width in (1280, 320):
        tab.page.set_viewport_size({"width": width, "height": 720})
        # The page learns of its size in one frame, and draws in the next.
        tab.page.evaluate(
            "async () => { for (const _ of [1, 2, 3]) await new Promise(requestAnimationFrame); }"
        )
        tags = tab[".box span:visible"].evaluate_all("all => all.map((tag) => tag.getBoundingClientRect())")
        assert len(tags) == 24
        for a, b in itertools.combinations(tags, 2):
            assert (
                max(
                    a["left"] - b["right"],
                    b["left"] - a["right"],
                    a["top"] - b["bottom"],
                    b["top"] - a["bottom"],
                )
                > -0.5
            )
    expect(tab["#face-verdicts li"]).to_have_count(24)


def test_a_faceless_video_and_a_folder_are_explained(tab, tmp_path):
    tab.drop("wall.mp4", write_video(tmp_path / "wall.mp4", [scene()] * 3).read_bytes())
    tab.notice("No face was found in this video.")
    browser = tab.page.context.new_cdp_session(tab.page)
    data = {"items": [], "files": [str(tmp_path)], "dragOperationsMask": 1}
    for kind in ("dragEnter", "dragOver", "dragOver", "drop"):
        browser.send("Input.dispatchDragEvent", {"type": kind, "x": 200, "y": 200, "data": data})
    tab.notice("is a folder")


def test_a_new_output_of_the_server_reaches_the_csv_and_the_readout(tab):
    def adding(change):
        def answer(route):
            # The browser does not hand over a file that it uploads.
            response = route.fetch(post_data=jpeg(CALM) if route.request.method == "POST" else None)
            change(content := response.json())
            route.fulfill(response=response, json=content)

        return answer

    column = {"name": "gaze_x", "path": ["face", "gaze", "x"], "description": "New."}
    tab.page.route(pattern("/columns"), adding(lambda columns: columns.append(column)))
    tab.page.route(pattern("/images"), adding(lambda frame: frame["faces"][0].update(gaze={"x": -0.25})))
    tab.drop("me.jpg", jpeg(CALM))
    tab["#values-card summary"].click()
    expect(tab["#values div"].last).to_have_text("gaze_x-0.25")
    assert [line.split(",")[-1] for line in tab.download("Download CSV").splitlines()] == ["gaze_x", "-0.25"]


def test_a_small_window_shows_the_picture_the_controls_and_whole_names(tab):
    natural_width = """(select) => {
        const twin = document.body.appendChild(select.cloneNode(true));
        return [twin.offsetWidth, twin.remove()][0];
    }"""
    for width, height in ((320, 568), (568, 320), (844, 390), (1366, 625)):
        tab.page.set_viewport_size({"width": width, "height": height})
        for part in ("#stage", "#camera", "#open", "#model", "#max-faces", "#points"):
            expect(tab[part]).to_be_in_viewport(ratio=0.99)
        assert tab["html"].evaluate("page => page.scrollWidth") == width
        for choice in ("#model", "#max-faces"):
            assert tab[choice].bounding_box()["width"] >= tab[choice].evaluate(natural_width) - 1


def test_a_newcomer_meets_no_jargon_and_finds_a_guide(tab):
    tab.drop("me.jpg", jpeg(SMILING))
    tab.reaches("still")
    assert not pattern("(?i)posterior|manifold|gallery|valence").findall(tab["body"].inner_text())
    expect(tab["#model optgroup[label]"]).to_have_count(3)
    with tab.page.expect_popup() as opened:
        tab["#guide"].click()
    for title in [*tab[".card:not(#earlier-card) h2:visible"].all_inner_texts(), "lbp", "daf"]:
        expect(opened.value.locator("dt").filter(has_text=title).first).to_be_visible()
    opened.value.close()


def test_no_name_on_the_map_is_clipped_with_any_model(tab):
    tab.drop("me.jpg", jpeg(CALM))
    tab.reaches("still")
    tab.page.evaluate(
        """() => {
            const context = document.getElementById("gallery").getContext("2d");
            const fillText = context.fillText.bind(context);
            window.margins = [];
            context.fillText = (text, x, y) => {
                const size = context.measureText(text);
                const [up, down] = [size.actualBoundingBoxAscent, size.actualBoundingBoxDescent];
                margins.push(Math.min(y - up, context.canvas.clientHeight - y - down));
                fillText(text, x, y);
            };
        }"""
    )
    for model in ("daf", "lbp", "default"):
        tab["#model"].select_option(model)
        tab.page.wait_for_function("() => margins.length > 0")
        assert min(tab.page.evaluate("margins.splice(0)")) >= 0, model
