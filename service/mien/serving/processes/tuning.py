"""Settings that hold for a whole process. They are made only by `mien serve`, in processes of its own."""

import gc
import logging
import sys
import warnings

import cv2
import pillow_heif
from PIL import AvifImagePlugin, Image
from pydantic.warnings import UnsupportedFieldAttributeWarning

from mien.serving.admission.memory import keep_little_freed_memory

_OPEN_FILES = 10_240
"""The most that macOS gives a process."""
_SWITCH_INTERVAL_S = 0.0005
"""A frame gives up the interpreter's lock dozens of times. At the usual 5 ms, getting it back from a thread
that is busy in Python would take a tenth of a second for each frame."""


def tune_process() -> None:
    # More cores are used by more workers. The libraries' own pools would only compete with live frames.
    cv2.setNumThreads(1)
    pillow_heif.options.DECODE_THREADS = AvifImagePlugin.DEFAULT_MAX_THREADS = 1
    # MIEN_MAX_PIXELS takes its place.
    Image.MAX_IMAGE_PIXELS = None
    sys.setswitchinterval(_SWITCH_INTERVAL_S)
    logging.captureWarnings(True)
    # FastAPI silences this warning of its own making, but not for models that are built on first use.
    warnings.filterwarnings("ignore", category=UnsupportedFieldAttributeWarning)
    keep_little_freed_memory()
    _allow_more_open_files()


def _allow_more_open_files() -> None:
    """macOS starts programs with 256, which is fewer than a worker's streams."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, _OPEN_FILES)
        if soft != resource.RLIM_INFINITY and soft < wanted:
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def settle_memory() -> None:
    """What has been loaded lives for good. Searching it for garbage would stop every stream for a frame."""
    gc.collect()
    gc.freeze()
