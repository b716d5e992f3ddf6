"""Settings that hold for a whole process. They are made only by `mien serve`, in processes of its own."""

import logging
import warnings

import cv2
import pillow_heif
from PIL import AvifImagePlugin, Image
from pydantic.warnings import UnsupportedFieldAttributeWarning


def tune_process() -> None:
    # More cores are used by more workers. The libraries' own pools would only compete with live frames.
    cv2.setNumThreads(1)
    pillow_heif.options.DECODE_THREADS = AvifImagePlugin.DEFAULT_MAX_THREADS = 1
    # MIEN_MAX_PIXELS takes its place.
    Image.MAX_IMAGE_PIXELS = None
    logging.captureWarnings(True)
    # FastAPI silences this warning of its own making, but not for models that are built on first use.
    warnings.filterwarnings("ignore", category=UnsupportedFieldAttributeWarning)
