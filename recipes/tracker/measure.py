"""Compare the shipped tracker with the landmark network on videos, or on folders of PNG frames.

    python -m recipes.tracker.measure VIDEO_OR_FOLDER...

The tracker runs on its own output, and is restarted from the landmark network only when it declines.
"""

import argparse
import timeit
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np

from mien.core.arrays import Grey
from mien.core.face.finder import shared_finder
from mien.core.face.geometry import Face, Region
from mien.media.video import Video

Fit = Callable[[Grey, Region], Face | None]
NOISE = 4
"""Grey levels of sensor noise under which jitter is measured."""


def read_frames(path: Path) -> list[Grey]:
    if path.is_dir():
        return [cv2.imread(file, cv2.IMREAD_GRAYSCALE) for file in sorted(path.glob("*.png"))]
    with path.open("rb") as file, Video(file) as video:
        return [video.upright(frame) for _, frame in video.frames()]


def face_width(face: Face) -> float:
    """From cheek to cheek in three dimensions, so that it does not shrink as the head turns."""
    return float(np.linalg.norm(face.points[-1] - face.points[-2]))


def errors(fit: Fit, frames: list[Grey], teacher: Face) -> Iterator[list[float]]:
    """For each frame: anchor and lip errors in % of face width, yaw and pitch errors; NaN if declined."""
    last = expected = teacher.region
    for frame in frames[1:]:
        if (teacher := shared_finder().landmarker.fit(frame, teacher.region)) is None:
            return
        if (face := fit(frame, expected)) is None:
            yield [np.nan] * 4
        else:
            misses = face.anchors - teacher.anchors, (face.points - teacher.points)[4:8, :2]
            lengths = [100 * np.linalg.norm(miss, axis=1).mean() / face_width(teacher) for miss in misses]
            yield [*lengths, *np.abs(np.subtract(face.pose(), teacher.pose()))[:2]]
        now = (face or teacher).region
        last, expected = now, now._replace(x=2 * now.x - last.x, y=2 * now.y - last.y)


def jitter(fit: Fit, frame: Grey, start: Face) -> float:
    """RMS movement of the anchors, in % of face width, on one frame under fresh noise."""
    random, faces = np.random.default_rng(0), [start]
    for _ in range(30):
        noisy = np.clip(frame + random.normal(0, NOISE, frame.shape), 0, 255).astype(np.uint8)
        if face := fit(noisy, faces[-1].region):
            faces.append(face)
    settled = np.array([face.anchors for face in faces[5:]])
    return 100 * np.sqrt(settled.var(axis=0).sum(axis=1).mean()) / face_width(start)


def false_fits(fit: Fit, frame: Grey, faces: list[Face]) -> list[bool]:
    """Whether each of some random regions clear of the faces is taken for one."""
    height, width = frame.shape
    drawn = np.random.default_rng(0).uniform((0, 0, 70, -0.4), (width, height, 350, 0.4), (500, 4))
    regions = (Region(*numbers) for numbers in drawn.tolist())
    clear = (region for region in regions if all(region.distance(face.region) > 0.6 for face in faces))
    return [fit(frame, region) is not None for region in clear]


def milliseconds(fit: Fit, frame: Grey, face: Face) -> float:
    return 1000 * float(np.median(timeit.repeat(lambda: fit(frame, face.region), number=1, repeat=200)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sequences", type=Path, nargs="+")
    fit = shared_finder().tracker.fit
    both = fit, shared_finder().landmarker.fit
    rows, jitters, times, taken = [], [], [], []
    for frames in map(read_frames, parser.parse_args().sequences):
        faces, _ = shared_finder().search(frames[0], 2)
        taken += false_fits(fit, frames[0], faces)
        for face in faces:
            rows += errors(fit, frames, face)
            jitters.append([jitter(each, frames[0], face) for each in both])
            times.append([milliseconds(each, frames[0], face) for each in both])
    table = np.array(rows)
    print(f"declined {np.isnan(table[:, 0]).sum()} of {len(table)} frames")
    print("mean error of anchors (%), lips (%), yaw (°), pitch (°):", np.nanmean(table, axis=0).round(2))
    print(f"95th percentile for anchors (%): {np.nanpercentile(table[:, 0], 95):.2f}")
    print(f"accepted {sum(taken)} of {len(taken)} regions with no face")
    print("jitter (%) of tracker, landmark network:", np.mean(jitters, axis=0).round(2))
    print("ms a call of tracker, landmark network:", np.median(times, axis=0).round(3))


if __name__ == "__main__":
    main()
