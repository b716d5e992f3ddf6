"""A frame that is waiting its turn."""

from dataclasses import dataclass

from mien.core.options import Stamp


@dataclass(slots=True)
class Frame:
    image: bytes
    stamp: Stamp
    arrived_s: float
    """By `time.monotonic`."""
    dropped: int = 0
    is_final: bool = False
    """Work on it has begun, or it has been answered."""

    def give_way_to(self, newer: Frame) -> bool:
        """Hand its place in the queue to a newer frame, so that a long wait gives no stale answer."""
        seq, newer_seq = self.stamp.seq, newer.stamp.seq
        if self.is_final or (newer_seq is not None and (seq is None or newer_seq <= seq)):
            return False
        self.image, self.stamp, self.arrived_s = newer.image, newer.stamp, newer.arrived_s
        self.dropped += 1
        return True
