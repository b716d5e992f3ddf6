"""The page's modules, called one at a time in Chromium."""

import numpy as np


def test_hours_of_camera_keep_only_the_newest_frames(server, visit):
    kept, omitted, newest = visit(server.url).call(
        "recording.js",
        """({ Recording }) => {
            const recording = new Recording(null, "camera", "camera");
            for (let seq = 0; seq < 30000; seq++) recording.add({ seq, timestamp_ms: seq, faces: [1, 2] });
            return [recording.frames.length, recording.framesOmitted, recording.frameAt(Infinity).seq];
        }""",
    )
    assert (kept, omitted, newest) == (9000, 21_000, 29_999)


def test_the_manifold_view_keeps_classes_apart_however_many_there_are(server, visit):
    tab, random = visit(server.url), np.random.default_rng(0)
    for count in (2, 3, 4, 7):
        classes = np.repeat(np.arange(count), 40)
        points = np.eye(7)[classes, 1:] + random.normal(0, 0.03, (len(classes), 6))
        gallery = {"points": points.tolist(), "labels": [str(index or "neutral") for index in classes]}
        clusters = tab.call("projection.js", "({ flatten }, gallery) => flatten(gallery).clusters", gallery)
        flat = np.concatenate([cluster["points"] for cluster in clusters])
        centres = np.array([cluster["centre"] for cluster in clusters])
        assert (np.linalg.norm(flat[:, None] - centres, axis=2).argmin(axis=1) == classes).all()
