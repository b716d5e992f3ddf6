"""The live page's main flows in Firefox."""

import json

import numpy as np
import pytest
from PIL import ExifTags, Image

from tests import browser_regions
from tests.browser import DROP, STAGE, as_text
from tests.faces import CALM, SMILING, encode, face, pair, scene, story, write_video
from tests.firefox import Firefox
from tests.processes import run_mien


@pytest.fixture(scope="module")
def firefox(server):
    with Firefox() as running:
        running.visit(server.url)
        running.shows("#status", "Ready")
        yield running
        assert running.errors == []


def test_the_camera_is_followed_given_a_neutral_face_and_saved(firefox):
    firefox.call(STAGE, as_text(encode(scene(face(SMILING)))))
    firefox.click("#camera")
    firefox.shows("#episodes li", "joy")
    firefox.shows("#gestures [aria-current=true]", "smile")
    firefox.call(STAGE, as_text(encode(scene(face(CALM)))))
    firefox.shows("#label", "neutral")
    firefox.click("#neutral")
    firefox.shows("#baseline", "set by you")
    firefox.click("#camera")
    firefox.shows("#status", "Stopped")
    saved = json.loads(firefox.download("#json", "mien-camera.json"))
    assert saved["summary"]["faces"][0]["episodes"][0]["label"] == "joy"
    assert saved["summary"]["frame_count"] == len(saved["frames"])


def test_regions_read_as_whole_frames_do_through_leaps_resizing_and_lost_replies(firefox):
    browser_regions.check_a_story(firefox.call)


def test_fine_detail_is_shrunk_smoothly(firefox):
    browser_regions.check_smoothing(firefox.call)


def test_pictures_and_videos_are_read_shown_and_saved(firefox, tmp_path):
    for kind in ("WEBP", "PNG"):
        (exif := Image.Exif())[ExifTags.Base.Orientation] = 6
        firefox.call(DROP, [kind, as_text(encode(np.rot90(pair()), kind, exif=exif)), ""])
        firefox.shows("#status", kind)
        firefox.shows(".box", "joy")
        firefox.shows("#still")

    path = write_video(tmp_path / "clip.webm", story((CALM, 8), (SMILING, 14)), "libvpx")
    firefox.call(DROP, [path.name, as_text(path.read_bytes()), "video/webm"])
    firefox.shows("#status", path.name)
    firefox.shows("#video")
    firefox.shows(".box", "neutral")
    firefox.click("#episodes button")
    firefox.shows(".box", "joy")
    run_mien("analyze", path.name, "--csv", "clip.csv", cwd=tmp_path)
    assert firefox.download("#csv", "mien-clip.csv") == (tmp_path / "clip.csv").read_bytes()
