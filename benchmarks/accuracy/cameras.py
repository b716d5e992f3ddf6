"""What poor cameras do to a grey picture whose face is `width` pixels wide."""

import cv2
import numpy as np


def jpeg_quality_40(image: np.ndarray, width: int) -> np.ndarray:
    return cv2.imdecode(cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 40])[1], cv2.IMREAD_GRAYSCALE)


def dim_and_noisy(image: np.ndarray, width: int) -> np.ndarray:
    """Three tenths of the light, and noise of 6 grey levels."""
    noise = np.random.default_rng(int(image.sum())).normal(0, 6, image.shape)
    return (0.3 * image + noise).clip(0, 255).astype(np.uint8)


def rolled_20_degrees(image: np.ndarray, width: int) -> np.ndarray:
    size = image.shape[::-1]
    turn = cv2.getRotationMatrix2D((size[0] / 2, size[1] / 2), 20 if image.sum() % 2 else -20, 1)
    return cv2.warpAffine(image, turn, size, borderMode=cv2.BORDER_REPLICATE)


def face_of_64_px(image: np.ndarray, width: int) -> np.ndarray:
    small = cv2.resize(image, None, fx=64 / width, fy=64 / width, interpolation=cv2.INTER_AREA)
    frame = np.full((480, 640), 128, np.uint8)
    frame[100 : 100 + small.shape[0], 200 : 200 + small.shape[1]] = small
    return frame


def mirrored(image: np.ndarray, width: int) -> np.ndarray:
    return image[:, ::-1]


CAMERAS = (jpeg_quality_40, dim_and_noisy, rolled_20_degrees, face_of_64_px, mirrored)
