"""Gestures that are taught on the live page."""

import csv
import json

import pytest
from playwright.sync_api import expect

from mien.core.gestures.choice import MAX_GESTURES
from mien.core.gestures.presets import PRESETS
from tests.browser import ready_tab
from tests.faces import CALM, SMILING, face, scene

HINDI = "बड़ी मुस्कान"
SHORTEN_PAUSES = """() => {
    const wait = setTimeout;
    window.setTimeout = (act, ms) => {
        const prompt = document.getElementById("prompt");
        if (!prompt.textContent || ![200, 1800].includes(ms)) return wait(act, ms);
        if (ms === 1800 && prompt.textContent.startsWith("Now")) window.pose = act;
        else wait(act, 0);
    };
}"""
"""A lesson then waits only once, before the gesture, until `pose()` is called."""


@pytest.fixture(scope="module")
def tab(server, window):
    tab = ready_tab(window, server.url)
    tab.page.on("dialog", lambda dialog: dialog.accept())
    yield tab
    assert tab.crashes == []


def ask(tab, name):
    tab["#gesture-name"].fill(name)
    tab.press("Teach")


def give_lesson(tab, name, pixels, label):
    tab.page.evaluate("delete window.pose")
    ask(tab, name)
    tab.page.wait_for_function("() => Boolean(window.pose)")
    tab.sees(pixels)
    expect(tab["#label"]).to_have_text(label)
    tab.page.evaluate("pose()")


def test_the_second_of_two_people_teaches_a_gesture_which_lasts_until_it_is_removed(server, tab):
    calm, smiling = (scene(face(CALM, 470, width=160), face(who, 160)) for who in (CALM, SMILING))
    tab.page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    ask(tab, HINDI)
    tab.notice("Start the camera")
    tab.sees(calm)
    tab.start_camera()
    tab.page.get_by_label("Face 2", exact=True).check()
    tab.page.evaluate(SHORTEN_PAUSES)
    give_lesson(tab, HINDI, calm, "neutral")
    tab.notice("was not learnt. It looked too much like your relaxed face")
    give_lesson(tab, HINDI, smiling, "joy")
    lamp = tab["#gestures li"].filter(has_text=HINDI)
    expect(lamp).to_have_attribute("aria-current", "true")
    expect(tab["#lesson button"]).to_be_focused()
    tab.sees(calm)
    expect(lamp).to_have_attribute("aria-current", "false")

    tab.press(f"Copy {HINDI}")
    tab.notice("is copied")
    definition = json.loads(tab.page.evaluate("navigator.clipboard.readText()"))
    assert server.summary(tab.session)["options"]["gestures"][-1] == definition
    assert f"gesture_{HINDI}" in next(csv.reader(tab.download("Download CSV").splitlines()))

    tab.page.reload()
    expect(lamp).to_have_count(1)
    tab.press(f"Remove {HINDI}")
    expect(lamp).to_have_count(0)
    tab.press("Undo")
    expect(lamp).to_have_count(1)


def test_a_name_in_use_and_a_gesture_too_many_are_refused_and_the_camera_goes_on(server, tab):
    assert tab.call("teaching.js", "({ MAX_GESTURES }) => MAX_GESTURES") == MAX_GESTURES
    room = MAX_GESTURES - len(PRESETS)
    taught = [{"name": f"mine {number}", "actions": {"pucker": 0.5}} for number in range(room)]
    tab.page.evaluate("(text) => localStorage.setItem('mien gestures ', text)", json.dumps(taught))
    tab.page.reload()
    tab.sees(scene())
    tab.start_camera()
    refusals = {"Brows up": "built in", "mine 3": "already", "=1": "letters", "more": f"room for {room}"}
    for name, cause in refusals.items():
        ask(tab, name)
        tab.notice(cause)
    tab.reaches("live")
    assert len(server.summary(tab.session)["options"]["gestures"]) == MAX_GESTURES
