"""What the clients put on the wire, and how they read a refusal."""

from collections.abc import Mapping
from typing import Any

import cv2
import httpx
import numpy as np

from mien.errors import MienError, OutOfOrderError
from mien.media.images import ColorOrder, array_to_grey
from mien.media.sources import ImageSource, file_bytes

_ERROR_OF_CODE = {kind.code: kind for kind in MienError.__subclasses__()}


def encode_image(image: ImageSource, color: ColorOrder | None, jpeg_quality: int | None) -> bytes:
    """Files go as they are. Pixels go in grey, which is all that the server reads."""
    if not isinstance(image, np.ndarray):
        return file_bytes(image)
    grey = array_to_grey(image, color)
    if jpeg_quality is None:
        return cv2.imencode(".pgm", grey)[1].tobytes()
    return cv2.imencode(".jpg", grey, [cv2.IMWRITE_JPEG_QUALITY, jpeg_quality])[1].tobytes()


def error_from(problem: Mapping[str, Any]) -> MienError:
    if problem["code"] == OutOfOrderError.code:
        return OutOfOrderError(problem["detail"], problem["last_seq"], problem["last_timestamp_ms"])
    return _ERROR_OF_CODE.get(problem["code"], MienError)(problem["detail"])


def content_of(response: httpx.Response) -> bytes:
    if response.headers.get("content-type") == "application/problem+json":
        raise error_from(response.json())
    return response.raise_for_status().content
