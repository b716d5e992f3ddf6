"""Prints expressions as they start and end: python examples/webcam.py [CAMERA_OR_VIDEO] [SERVER_URL]"""

import contextlib
import os
import sys

import cv2

import mien

source = sys.argv[1] if len(sys.argv) > 1 else "0"
is_camera, timestamp_ms = source.isdigit(), None
camera = cv2.VideoCapture(int(source) if is_camera else source)
if not camera.isOpened():
    sys.exit(f"Cannot open the camera or video {source}.")

key = os.environ.get("MIEN_API_KEY")
engine = mien.Client(sys.argv[2], api_key=key) if len(sys.argv) > 2 else mien.Analyzer()
with engine.session(max_faces=4) as session:
    with contextlib.suppress(KeyboardInterrupt):
        while (frame := camera.read()[1]) is not None:
            # A file is read faster than it plays, so it gives its own times.
            timestamp_ms = None if is_camera else max(camera.get(cv2.CAP_PROP_POS_MSEC), timestamp_ms or 0)
            for event in session.frame(frame, color="bgr", timestamp_ms=timestamp_ms).events:
                print(
                    f"{event.timestamp_ms / 1000:.2f} s: face", event.face_id, event.type, event.label or ""
                )
    print(session.summary().verdict)
