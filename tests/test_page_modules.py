"""The page's modules, called one at a time in Chromium."""

import json

import numpy as np
import pytest
from pydantic import TypeAdapter, ValidationError

from mien.core.gestures.definitions import GestureName
from mien.reports.csv_text import csv_line
from tests import browser_regions
from tests.browser import Tab


@pytest.fixture(scope="module")
def tab(server, browser):
    page = browser.new_page()
    page.goto(server.url)
    return Tab(page)


@pytest.mark.parametrize("transport", ["stream", "http"])
def test_regions_read_as_whole_frames_do_through_leaps_resizing_and_lost_replies(tab, transport):
    browser_regions.check_a_story(tab.page.evaluate, transport)


def test_fine_detail_is_shrunk_smoothly(tab):
    browser_regions.check_smoothing(tab.page.evaluate)


def test_a_long_session_keeps_few_frames_at_hand_and_saves_them_all(tab):
    with tab.page.expect_download() as saved:
        at_hand = tab.call(
            "recording.js",
            """async ({ Recording }) => {
                const recording = new Recording({ name: "default" }, "camera", "camera", {});
                for (let seq = 0; seq < 30000; seq++)
                    recording.add({ seq, timestamp_ms: 33 * seq, faces: [], events: [] });
                await (await import("./static/download.js")).download(recording, "json");
                return recording.between(0, Infinity).length;
            }""",
        )
    assert at_hand < 2000
    results = json.loads(saved.value.path().read_bytes())
    assert [frame["seq"] for frame in results["frames"]] == list(range(results["summary"]["frame_count"]))
    assert len(results["frames"]) == 30_000


def test_any_cell_is_written_as_the_command_line_writes_it(tab):
    random = np.random.default_rng(0)
    numbers = (random.normal(size=500) * 10.0 ** random.integers(-9, 8, 500)).round(7).tolist()
    texts = ["".join(random.choice(list('=+-@\t\r\n ",.1eé'), size)) for size in random.integers(0, 5, 2000)]
    cells = [*numbers, *texts, None, 0, 100, -0.0, 1.0]
    assert tab.call("csv.js", "({ csvLine }, cells) => csvLine(cells)", cells) == csv_line(cells)


def test_the_manifold_view_keeps_classes_apart_however_many_there_are(tab):
    random = np.random.default_rng(0)
    for count, scatter in ((2, 0.03), (3, 0.03), (4, 0.03), (7, 0.03), (7, 0.16)):
        classes = np.repeat(np.arange(count), 40)
        points = np.eye(7)[classes, 1:] + random.normal(0, scatter, (len(classes), 6))
        gallery = {"points": points.tolist(), "labels": [str(index or "neutral") for index in classes]}
        clusters = tab.call("projection.js", "({ flatten }, gallery) => flatten(gallery).clusters", gallery)
        flat = np.concatenate([cluster["points"] for cluster in clusters])
        centres = np.array([cluster["centre"] for cluster in clusters])
        assert (np.linalg.norm(flat[:, None] - centres, axis=2).argmin(axis=1) == classes).all()


def test_a_value_that_rounds_to_zero_has_no_sign(tab):
    shown = tab.call("format.js", "({ signed }, values) => values.map(signed)", [-0.004, -0.0, 0.004, -0.256])
    assert shown == ["0.00", "0.00", "0.00", "−0.26"]


def test_a_person_who_comes_back_under_a_new_number_is_not_taken_for_their_neighbour(tab):
    found = tab.call(
        "person.js",
        """({ Person }) => {
            const at = (id, x) => ({ id, box: { x, y: 0, width: 100 } });
            const [neighbour, lost] = [at(1, 90), { type: "face_lost", face_id: 2 }];
            const person = new Person(at(2, 0), [neighbour, at(2, 0)]);
            const casts = [[neighbour], [neighbour, at(3, 500)], [neighbour, at(3, 500), at(4, 20)]];
            return casts.map((faces) => person.follow({ faces, events: [lost] })?.id ?? null);
        }""",
    )
    assert found == [None, None, 4]


def test_the_page_takes_the_names_of_gestures_that_the_server_takes(tab):
    def is_taken(name):
        try:
            return bool(rule.validate_python(name))
        except ValidationError:
            return False

    hindi = "बड़ी मुस्कान"
    rule, random = TypeAdapter(GestureName), np.random.default_rng(0)
    letters = list("aé9_ -=,.²½😀笑𠮷\u200c\u200d\u0301" + hindi + "ยิ้มلبخند")
    names = ["".join(random.choice(letters, size)) for size in random.integers(1, 5, 500)]
    names += [hindi, "ยิ้ม", "𠮷" * 40, "a" * 41]
    on_the_page = tab.call(
        "teaching.js", "({ GESTURE_NAME }, all) => all.map((it) => GESTURE_NAME.test(it))", names
    )
    assert on_the_page == list(map(is_taken, names))
    assert on_the_page[-4:] == [True, True, True, False]
