"""The sources on this machine: webcams, and files played at their own pace."""

import sys
import time
from collections.abc import Generator
from functools import partial
from threading import Event

import cv2
import numpy as np

from mien.commands.watch.clocks import SourceClock
from mien.commands.watch.output import warn
from mien.commands.watch.packets import Packet, Picture, SourceError
from mien.errors import MienError
from mien.media.pixels import array_to_grey
from mien.media.video import open_video

_PERMISSION_WAITS_S = 60 if sys.platform == "darwin" else 0
"""Only macOS asks the user, and until they answer the webcam seems not to be there."""
_ASK_EVERY_S = 1.0


def wait_for_permission(number: int) -> None:
    """Opens the webcam once. Call it on the main thread, the only one from which macOS can ask the user."""
    deadline_s = time.monotonic() + _PERMISSION_WAITS_S
    if _can_open(number) or not _PERMISSION_WAITS_S:
        return
    warn(f"Waiting up to {_PERMISSION_WAITS_S} s for permission to use webcam {number}.")
    while time.monotonic() < deadline_s and not _can_open(number):
        time.sleep(_ASK_EVERY_S)


def _can_open(number: int) -> bool:
    camera = _open_webcam(number)
    is_open = camera.isOpened()
    camera.release()
    return is_open


def _open_webcam(number: int) -> cv2.VideoCapture:
    # OpenCV would print several warnings at each attempt.
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    return cv2.VideoCapture(number)


def read_webcam(number: int, clock: SourceClock) -> Generator[Packet]:
    camera = _open_webcam(number)
    try:
        if not camera.isOpened():
            raise SourceError("there is no such webcam, or it is in use or not permitted", is_transient=False)
        while (pixels := camera.read()[1]) is not None:
            yield Packet(clock.now_ms(), partial(Picture, partial(array_to_grey, np.asarray(pixels), "bgr")))
        raise SourceError("the webcam stopped")
    finally:
        camera.release()


def play_file(path: str, clock: SourceClock, closed: Event) -> Generator[Packet]:
    try:
        with open_video(path) as video:
            for index, (timestamp_ms, frame) in enumerate(video.frames()):
                if index == 0:
                    clock.set_now(timestamp_ms)
                closed.wait((timestamp_ms - clock.now_ms()) / 1000)
                yield Packet(timestamp_ms, partial(Picture, partial(video.upright, frame)), is_recorded=True)
    except (MienError, OSError) as error:
        raise SourceError(str(error), is_transient=False) from None
