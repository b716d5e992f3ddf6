"""Photographs the live page for the README. From the repository's root: python -m docs.images.screenshot"""

import io
import tempfile
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from tests.browser import chromium
from tests.faces import CALM, SMILING, original, write_video
from tests.processes import Server

TARGET = Path(__file__).with_name("page.png")
PAGE_COLORS = 112
# One face passes from one portrait to the other at these seconds, so that the timeline has something to show.
CHANGES_S = [1.5, 3.5, 5, 7.5, 9]
SHOT_AT_S, FADE_S = 10.5, 0.6


def portrait(picture, centre, face_width, seconds):
    placing = cv2.getRotationMatrix2D(centre, 1.5 * np.sin(seconds), 150 / face_width)
    placing[:, 2] += np.subtract((160 + 5 * np.sin(1.3 * seconds), 178), centre)
    return cv2.warpAffine(picture, placing, (320, 480), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)


def frame(seconds):
    fades = np.clip((seconds - np.array(CHANGES_S)) / FADE_S, 0, 1)
    smile = fades[::2].sum() - fades[1::2].sum()
    calm = portrait(*original(CALM), seconds)
    changing = cv2.addWeighted(portrait(*original(SMILING), seconds), smile, calm, 1 - smile, 0)
    return np.hstack([changing, calm])


def photograph(video):
    """A file and not the camera, so that the picture is the same however busy the machine is."""
    with Server() as server, chromium(camera=video) as browser:
        size = {"width": 1280, "height": 720}
        page = browser.new_page(viewport=size, color_scheme="dark", reduced_motion="reduce")
        page.goto(server.url)
        page.locator("[data-state=idle]").wait_for()
        page.get_by_label("In videos too").check()
        page.locator("#file").set_input_files(video)
        page.locator("[data-state=video]").wait_for(timeout=120_000)
        page.get_by_label("Face 1", exact=True).check()
        page.locator("#position").fill(str(round(SHOT_AT_S * 1000)))
        page.evaluate("document.activeElement.blur()")
        page.mouse.move(0, 0)
        page.wait_for_function("() => !document.querySelector('video').seeking")
        x, y, width, height = map(round, page.locator("#picture").bounding_box().values())
        return Image.open(io.BytesIO(page.screenshot(full_page=True))), (x, y, x + width, y + height)


def save_small(screenshot, photo_box):
    """One palette chosen for the whole page would go to the photo, and spoil the class colours."""
    page = screenshot.convert("RGB")
    photo = page.crop(photo_box)
    page.paste(0, photo_box)
    page = page.quantize(PAGE_COLORS, Image.Quantize.FASTOCTREE).convert("RGB")
    palette = photo.quantize(256 - PAGE_COLORS, Image.Quantize.MAXCOVERAGE, kmeans=20)
    page.paste(photo.quantize(palette=palette).convert("RGB"), photo_box)
    page.quantize(256).save(TARGET, optimize=True)
    print(f"{TARGET}: {TARGET.stat().st_size:,} bytes")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        frames = [frame(seconds) for seconds in np.arange(0, SHOT_AT_S + 1, 1 / 30)]
        save_small(*photograph(write_video(Path(folder, "portraits.mp4"), frames)))
