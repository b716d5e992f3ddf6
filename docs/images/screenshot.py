"""Photographs the live page for the README. From the repository's root: python -m docs.images.screenshot"""

import io
import tempfile
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from tests.browser import chromium, film
from tests.faces import CALM, SMILING, original
from tests.processes import Server

TARGET = Path(__file__).with_name("page.png")
PAGE_COLORS = 112
# One face passes from one portrait to the other at these seconds, so that the timeline has something to show.
CHANGES_S = [1.5, 5, 7, 10, 11.5, 15.5, 17.8]
SHOT_AT_S, FADE_S = 19.3, 0.6


def portrait(picture, centre, face_width, seconds):
    placing = cv2.getRotationMatrix2D(centre, 1.5 * np.sin(seconds), 150 / face_width)
    placing[:, 2] += np.subtract((160 + 5 * np.sin(1.3 * seconds), 178), centre)
    return cv2.warpAffine(picture, placing, (320, 480), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)


def frame(seconds):
    fades = np.clip((seconds - np.array(CHANGES_S)) / FADE_S, 0, 1)
    smile = fades[::2].sum() - fades[1::2].sum()
    calm = portrait(*original(CALM), seconds)
    changing = cv2.addWeighted(portrait(*original(SMILING), seconds), smile, calm, 1 - smile, 0)
    # The second face comes late, which makes the first the main one. The page mirrors the camera.
    return np.hstack([changing, calm * (seconds > CHANGES_S[0])])[:, ::-1]


def photograph(camera):
    with Server() as server, chromium(camera) as browser:
        size = {"width": 1280, "height": 720}
        page = browser.new_page(viewport=size, color_scheme="dark", permissions=["camera"])
        page.goto(server.url)
        page.get_by_role("button", name="Start camera").click()
        page.mouse.move(0, 0)
        page.locator("[data-state=live]").wait_for()
        page.wait_for_timeout(SHOT_AT_S * 1000)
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
        camera = Path(folder, "camera.mjpeg")
        film(camera, map(frame, np.arange(0, SHOT_AT_S + 4, 1 / 30)))
        save_small(*photograph(camera))
