"""Talk to a peer that runs in a process of its own.

A request is the image's height and width (little-endian, 32 bits each), then its RGB bytes. The reply is
one line of JSON: `cpu_seconds`, and `faces`, each with its `area` and its `scores` under the peer's names.
Sending pixels means that every peer sees the same ones, and that none is charged for decoding.
"""

import json
import struct
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchmarks.peers.catalogue import Peer
from benchmarks.peers.install import worker_command
from benchmarks.peers.reading import PeerReading, as_probabilities

Pixels = NDArray[np.uint8]


@contextmanager
def running(peer: Peer, *, cropped: bool) -> Iterator[Callable[[Pixels], PeerReading]]:
    """Start the peer and give a function that shows it one RGB image. Its log surfaces only if it dies."""
    command = [*worker_command(peer), *peer.flags, *(["--cropped"] if cropped else [])]
    with (
        tempfile.TemporaryFile("w+") as log,
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log) as worker,
    ):

        def read(pixels: Pixels) -> PeerReading:
            if reply := _exchange(worker, pixels):
                return _largest_face(json.loads(reply))
            status = worker.wait()
            log.seek(0)
            raise RuntimeError(f"{peer.name} stopped with status {status}:\n{log.read()[-4000:]}")

        yield read


def _exchange(worker: subprocess.Popen[bytes], pixels: Pixels) -> bytes:
    """The worker's reply, which is empty if it has died."""
    assert worker.stdin and worker.stdout
    with suppress(BrokenPipeError):
        worker.stdin.write(struct.pack("<II", *pixels.shape[:2]) + pixels.tobytes())
        worker.stdin.flush()
    return worker.stdout.readline()


def _largest_face(reply: dict[str, Any]) -> PeerReading:
    face = max(reply["faces"], key=lambda face: face["area"], default=None)
    probabilities = as_probabilities(face["scores"]) if face and face["scores"] else None
    return PeerReading(face is not None, probabilities, reply["cpu_seconds"])
