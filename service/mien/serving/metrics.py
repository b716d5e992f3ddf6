"""What a worker counts. docs/settings.md says what each is for."""

from collections.abc import Iterable
from functools import partial

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram

_STAGE_S = (0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 2.5)
_REQUEST_S = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30, 300)
_LAG_S = (0.05, 0.1, 0.3, 1, 5, 30, 300, 3600)


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        counter, histogram = partial(Counter, registry=registry), partial(Histogram, registry=registry)
        # How the values of a server's several workers are joined.
        summed = partial(Gauge, registry=registry, multiprocess_mode="livesum")
        largest = partial(Gauge, registry=registry, multiprocess_mode="livemax")

        self.frames = counter("mien_frames", "Frames analysed and acknowledged.", ["source", "tenant"])
        stages = histogram(
            "mien_stage_seconds", "Time a frame spends in each stage.", ["stage"], buckets=_STAGE_S
        )
        self.waiting, self.decoding, self.observing, self.updating, self.storing = map(
            stages.labels, ("queue", "decode", "observe", "update", "store")
        )
        self.requests = histogram(
            "mien_request_seconds",
            "From a request's arrival to its answer's start.",
            ["route"],
            buckets=_REQUEST_S,
        )
        self.dropped = counter("mien_dropped_frames", "Frames skipped by mode=latest.")
        self.conflicts = counter("mien_conflicts", "Writes that lost a race and were redone.")
        self.whole_frames = counter("mien_whole_frames_needed", "Regions that had to be sent again whole.")
        self.rollbacks = counter("mien_rollbacks", "Sessions that the store had lost answered frames of.")
        self.errors = counter("mien_errors", "Refusals.", ["code", "tenant"])

        self.workers = summed("mien_workers", "Worker processes.")
        self.busy = counter(
            "mien_busy_seconds", "Processor time, of the event loop or of the threads.", ["work"]
        )
        self.queue = summed("mien_queue_depth", "Frames waiting for a thread.")
        self.streams = summed("mien_open_streams", "Open streams, of frames or of events.", ["tenant"])
        self.videos = summed(
            "mien_open_videos", "Videos being received, or analysed for a request.", ["tenant"]
        )

        self.jobs_unfinished = largest(
            "mien_jobs_unfinished", "Jobs queued or running, in the whole store.", ["tenant"]
        )
        self.jobs_queued = largest("mien_jobs_queued", "Jobs that no worker has taken, in the whole store.")
        self.jobs_running = summed("mien_jobs_running", "Jobs that are being worked on here.")
        self.jobs_ended = counter("mien_jobs_ended", "Jobs that have ended.", ["status", "tenant"])

        self.webhooks = counter("mien_webhooks", "Attempts to post a webhook.", ["outcome", "tenant"])
        self.webhook_delay = histogram(
            "mien_webhook_delay_seconds", "From an event to its delivery.", ["tenant"], buckets=_LAG_S
        )
        self.webhook_lag = largest(
            "mien_webhook_lag_seconds", "The age of the oldest one being tried.", ["tenant"]
        )

        self.store_up = Gauge(
            "mien_store_up",
            "1 if the store takes new sessions.",
            registry=registry,
            multiprocess_mode="livemin",
        )
        self.store_memory = largest("mien_store_memory_ratio", "Its fullest node's share of its limit, or 0.")

    def begin_at_zero(self, tenants: Iterable[str]) -> None:
        """Prometheus would not see a series rise to its first value."""
        for tenant in tenants:
            for gauge in (self.streams, self.videos):
                gauge.labels(tenant)
            for counter, values in (
                (self.frames, ("session", "image", "video")),
                (self.errors, ("overloaded", "store_unavailable", "internal_error")),
                (self.jobs_ended, ("done", "failed")),
                (self.webhooks, ("delivered", "failed", "dropped")),
            ):
                for value in values:
                    counter.labels(value, tenant)
