"""The sources on this machine: webcams, and files played at their own pace."""

from collections.abc import Generator
from functools import partial
from threading import Event

import cv2
import numpy as np

from mien.commands.watch.packets import Packet, SourceError
from mien.commands.watch.timeline import Timeline
from mien.errors import MienError
from mien.media.pixels import array_to_grey
from mien.media.video import open_video


def read_webcam(number: int, timeline: Timeline) -> Generator[Packet]:
    # OpenCV would print several warnings at each attempt.
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    camera = cv2.VideoCapture(number)
    try:
        if not camera.isOpened():
            raise SourceError("there is no such webcam, or it is in use or not permitted", may_pass=False)
        while (pixels := camera.read()[1]) is not None:
            yield Packet.decoded(timeline.now_ms(), partial(array_to_grey, np.asarray(pixels), "bgr"))
        raise SourceError("the webcam stopped")
    finally:
        camera.release()


def play_file(path: str, timeline: Timeline, closed: Event) -> Generator[Packet]:
    try:
        with open_video(path) as video:
            for index, (timestamp_ms, frame) in enumerate(video.frames()):
                if index == 0:
                    timeline.set_now(timestamp_ms)
                closed.wait((timestamp_ms - timeline.now_ms()) / 1000)
                yield Packet.decoded(timestamp_ms, partial(video.upright, frame))
    except (MienError, OSError) as error:
        raise SourceError(str(error), may_pass=False) from None
