"""The main flows of the live page and the client in Firefox, and in WebKit, which is Safari's engine."""

import json

import numpy as np
import pytest
from PIL import ExifTags, Image

from tests import browser_regions
from tests.browser import DROP, STAGE, Watcher, as_text, frame_table
from tests.browser_drivers import Firefox, WebKit
from tests.faces import CALM, SMILING, encode, face, pair, scene, story, write_video
from tests.processes import wait_until


@pytest.fixture(scope="module")
def firefox(server):
    with Firefox() as running:
        running.visit(server.url)
        running.shows("#status", "Ready")
        yield running
        assert running.errors == []


@pytest.fixture(scope="module")
def webkit(server):
    with WebKit() as running:
        # A plain page: with no graphics card, WebKit draws the live one only a few times a second.
        running.visit(f"{server.url}/static/guide.html")
        running.call("() => document.body.replaceChildren()")
        yield running


@pytest.fixture(params=["firefox", "webkit"])
def other(request):
    return request.getfixturevalue(request.param)


def test_the_clients_calls_and_its_watch_work_in_webkit(server, webkit):
    webkit.call(STAGE, smiling := as_text(encode(scene(face(SMILING)))))
    app = Watcher(webkit.call, url=server.url)
    app.hears_a_smile()
    labels = webkit.call(
        """async (smiling) => {
            const client = new (await import("/mien.js")).Client("/");
            const pictures = [watch.capture(), Uint8Array.fromBase64(smiling)];
            const results = await Promise.all(pictures.map((picture) => client.image(picture)));
            watch.stop();
            window.isSilent = true;
            return results.map(({ faces }) => faces[0].label);
        }""",
        smiling,
    )
    assert labels == ["joy", "joy"]
    assert app.under_way() == []


def test_a_hidden_tab_ends_what_is_under_way_and_then_goes_on_and_takes_a_neutral_face(server, firefox):
    # Playwright keeps Chromium's tabs visible, so only here is one truly hidden.
    firefox.call(STAGE, as_text(encode(scene(face(SMILING)))))
    app = Watcher(firefox.call, url=server.url)
    firefox.click("#camera")
    app.hears_a_smile()
    firefox.shows("#gestures [aria-current=true]", "smile")
    with firefox.behind_another_tab():
        wait_until(lambda: firefox.call("() => document.hidden"))
        app.hears_all_end("tab_hidden")
        firefox.shows("#hint", "hidden")
    app.hears_a_smile()
    firefox.shows("#status", "Live")
    assert len(app.heard("session")) == 1
    firefox.call("() => watch.stop()")
    firefox.shows("#episodes li", "joy")
    firefox.call(STAGE, as_text(encode(scene(face(CALM)))))
    firefox.shows("#label", "neutral")
    firefox.click("#neutral")
    firefox.shows("#baseline", "set by you")
    firefox.click("#camera")
    firefox.shows("#status", "Stopped")
    firefox.call("() => (window.isSilent = true)")
    saved = json.loads(firefox.download("#json", "mien-camera-*.json"))
    assert saved["summary"]["faces"][0]["episodes"][0]["label"] == "joy"
    assert saved["summary"]["last_seq"] == saved["frames"][-1]["seq"]


def test_regions_read_as_whole_frames_do_through_leaps_resizing_and_lost_replies(other):
    browser_regions.check_a_story(other.call)


def test_fine_detail_is_shrunk_smoothly(other):
    browser_regions.check_smoothing(other.call)


def test_pictures_and_videos_are_read_and_shown(other, server, tmp_path):
    if other.call("() => location.href") != f"{server.url}/":
        other.visit(server.url)
        other.shows("#status", "Ready")
    for kind in ("WEBP", "PNG"):
        (exif := Image.Exif())[ExifTags.Base.Orientation] = 6
        other.call(DROP, [kind, as_text(encode(np.rot90(pair()), kind, exif=exif)), ""])
        other.shows("#status", kind)
        other.shows(".box", "joy")
        other.shows("#still")

    path = write_video(tmp_path / "clip.webm", story((CALM, 8), (SMILING, 14)), "libvpx")
    other.call(DROP, [path.name, as_text(path.read_bytes()), "video/webm"])
    other.shows("#status", path.name)
    other.shows("#video")
    other.click("#episodes button")
    other.shows(".box", "joy")


def test_firefox_saves_the_command_lines_csv(firefox, analyzer, tmp_path):
    path = write_video(tmp_path / "clip.mp4", story((SMILING, 3)))
    firefox.call(DROP, [path.name, as_text(path.read_bytes()), "video/mp4"])
    firefox.shows("#status", path.name)
    frames = analyzer.video(path).frames
    table = frame_table(path.name, frames, list(frames[0].faces[0].posterior))
    assert firefox.download("#csv", "mien-clip-*.csv").decode() == table
