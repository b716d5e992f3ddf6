"""Which peers there are, and the files that install and run each."""

from dataclasses import dataclass
from pathlib import Path

WORKERS = Path(__file__).parent / "workers"


@dataclass(frozen=True)
class Peer:
    """A product that mien is measured against."""

    name: str
    version: str
    script: Path
    pins: Path
    flags: tuple[str, ...] = ()
    classifies: bool = True


PEERS = {
    peer.name: peer
    for peer in (
        Peer("face-api", "1.7.15", WORKERS / "run_face_api.js", WORKERS / "package.json"),
        Peer("face-api-ssd", "1.7.15", WORKERS / "run_face_api.js", WORKERS / "package.json", ("--ssd",)),
        Peer("fer", "25.10.3", WORKERS / "run_fer.py", WORKERS / "fer.txt"),
        Peer("human", "3.3.6", WORKERS / "run_human.js", WORKERS / "package.json"),
        Peer(
            "mediapipe", "0.10.21", WORKERS / "run_mediapipe.py", WORKERS / "mediapipe.txt", classifies=False
        ),
    )
}
