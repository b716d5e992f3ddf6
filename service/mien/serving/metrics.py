"""What a worker counts."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram

_SECONDS = (0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 2.5)


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        frames = Counter("mien_frames", "Frames analysed and acknowledged.", ["source"], registry=registry)
        self.session_frames, self.stills, self.video_frames = map(
            frames.labels, ("session", "image", "video")
        )
        stages = Histogram(
            "mien_stage_seconds",
            "Time a frame spends in each stage.",
            ["stage"],
            buckets=_SECONDS,
            registry=registry,
        )
        self.waiting, self.decoding, self.observing, self.updating, self.storing = map(
            stages.labels, ("queue", "decode", "observe", "update", "store")
        )
        self.dropped = Counter("mien_dropped_frames", "Frames skipped by mode=latest.", registry=registry)
        self.conflicts = Counter(
            "mien_conflicts", "Writes that lost a race and were redone.", registry=registry
        )
        self.errors = Counter("mien_errors", "Refusals.", ["code"], registry=registry)
        self.queue = Gauge(
            "mien_queue_depth", "Frames waiting for a thread.", registry=registry, multiprocess_mode="livesum"
        )
        self.streams = Gauge(
            "mien_open_streams", "Open streams.", registry=registry, multiprocess_mode="livesum"
        )
