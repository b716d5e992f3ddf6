"""Run other products on the same images as mien. None is a dependency: each installs itself in `.peers/`.

    readings = run_peer("face-api", paths, cache=Path(".cache/peers"))
    labels = [reading.label for reading in readings]

Each script in `workers/` says how its peer is configured, and why.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import cast

import cv2
import numpy as np

from benchmarks.peers.cache import ReadingCache
from benchmarks.peers.catalogue import PEERS, Peer
from benchmarks.peers.process import Pixels, running
from benchmarks.peers.reading import EXPRESSIONS, PeerReading

__all__ = ["CLASSIFIERS", "EXPRESSIONS", "PEERS", "PeerReading", "run_peer"]

CLASSIFIERS = tuple(name for name, peer in PEERS.items() if peer.classifies)

# V8 goes on optimising on other threads through the first frames, and that would count as CPU time.
_WARM_UP_IMAGES = 30


def run_peer(
    name: str, image_paths: Sequence[Path], *, cropped: bool = False, cache: Path | None = None
) -> list[PeerReading]:
    """One reading per image, in order.

    Args:
        name: One of `CLASSIFIERS`, which judge each image alone, or `mediapipe`, a speed yardstick that
            takes the images as consecutive frames and tracks a face without classifying it.
        image_paths: Files that OpenCV can decode.
        cropped: The images are tight face crops, like FER's 48×48. Every peer then skips its detector
            and gets the crop straight into its classifier, so it misses no face.
        cache: A folder for readings, keyed by peer, version, `cropped` and pixels. A cached reading
            carries the CPU time of the run that made it, so leave this out when measuring speed. Empty
            the folder after changing a worker's configuration.
    """
    if name not in PEERS:
        raise ValueError(f"There is no peer {name!r}; choose from {', '.join(PEERS)}.")
    peer = PEERS[name]
    if not peer.classifies and (cropped or cache):
        raise ValueError(f"{name} tracks from frame to frame, so it takes neither crops nor a cache.")
    store = ReadingCache(cache, peer, cropped=cropped) if cache else None
    known = [store.get(_decode(path)) if store else None for path in image_paths]
    missing = [path for path, reading in zip(image_paths, known, strict=True) if reading is None]
    fresh = iter(_measure(peer, missing, cropped, store) if missing else [])
    return [reading or next(fresh) for reading in known]


def _measure(
    peer: Peer, paths: Sequence[Path], cropped: bool, store: ReadingCache | None
) -> list[PeerReading]:
    readings = []
    with running(peer, cropped=cropped) as read:
        # Spread out, so that a faceless opening leaves no model cold; backwards, for the tracker's sake.
        for step in reversed(range(_WARM_UP_IMAGES)):
            read(_decode(paths[step * len(paths) // _WARM_UP_IMAGES]))
        for path in paths:
            pixels = _decode(path)
            readings.append(read(pixels))
            if store:
                store.put(pixels, readings[-1])
    return readings


def _decode(path: Path) -> Pixels:
    encoded = np.fromfile(path, np.uint8)
    pixels = cv2.imdecode(encoded, cv2.IMREAD_COLOR_RGB) if encoded.size else None
    if pixels is None:
        raise ValueError(f"{path} is not an image that OpenCV can decode.")
    return cast(Pixels, pixels)
