"""`fer` with its defaults: a Haar cascade, then its quantised TensorFlow Lite classifier.

A crop is passed as the face's rectangle, without the margin that fer adds to a detected box.
"""

import sys

import cv2
from fer.fer import FER  # type: ignore[import-not-found]
from serve import Face, Pixels, serve

CROPPED = "--cropped" in sys.argv

# A thread pool would finish sooner but spend more CPU time, which is what is measured.
cv2.setNumThreads(1)
model = FER(offsets=(0, 0)) if CROPPED else FER()


def find_faces(bgr: Pixels) -> list[Face]:
    rectangles = [(0, 0, bgr.shape[1], bgr.shape[0])] if CROPPED else None
    return [
        Face(area=float(face["box"][2] * face["box"][3]), scores=face["emotions"])
        for face in model.detect_emotions(bgr, rectangles)
    ]


serve(find_faces, bgr=True)
