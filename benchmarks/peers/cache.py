"""Readings kept on disk, so that an accuracy benchmark pays for each peer once."""

import hashlib
import json
from dataclasses import asdict
from pathlib import Path
from uuid import uuid4

from benchmarks.peers.catalogue import Peer
from benchmarks.peers.process import Pixels
from benchmarks.peers.reading import PeerReading


class ReadingCache:
    """One file per reading, named for the decoded pixels: an image's path and encoding do not matter."""

    def __init__(self, root: Path, peer: Peer, *, cropped: bool) -> None:
        self._folder = root / f"{peer.name}-{peer.version}" / ("cropped" if cropped else "whole")
        self._folder.mkdir(parents=True, exist_ok=True)

    def get(self, pixels: Pixels) -> PeerReading | None:
        path = self._path(pixels)
        return PeerReading(**json.loads(path.read_bytes())) if path.exists() else None

    def put(self, pixels: Pixels, reading: PeerReading) -> None:
        # Renaming keeps a half-written file from an interrupted or parallel run out of sight.
        draft = self._folder / f"{uuid4().hex}.draft"
        draft.write_text(json.dumps(asdict(reading)))
        draft.replace(self._path(pixels))

    def _path(self, pixels: Pixels) -> Path:
        digest = hashlib.sha256(str(pixels.shape).encode() + pixels.tobytes())
        return self._folder / f"{digest.hexdigest()}.json"
