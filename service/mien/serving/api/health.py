"""Routes for whoever runs the service."""

import os
from collections.abc import Iterator
from pathlib import Path

from fastapi import APIRouter, Request, Response
from prometheus_client import (
    CONTENT_TYPE_PLAIN_0_0_4,
    CollectorRegistry,
    Metric,
    generate_latest,
    multiprocess,
)
from prometheus_client.registry import Collector

from mien import routes
from mien.serving.api.requests import caller_of, worker_of
from mien.serving.api.schema import GUARDED, refusals

SHARED_METRICS = "PROMETHEUS_MULTIPROC_DIR"

router = APIRouter(tags=["operations"])


@router.get(routes.ALIVE)
async def alive() -> dict[str, str]:
    """The process is running."""
    return {"status": "ok"}


@router.get(routes.READY, responses=refusals("store_unavailable"))
async def ready(request: Request) -> dict[str, str]:
    """The models are loaded and the session store takes writes."""
    await worker_of(request).store.check()
    return {"status": "ok"}


@router.get(
    routes.METRICS,
    response_class=Response,
    responses=refusals(*GUARDED) | {200: {"content": {"text/plain": {}}}},
)
async def metrics(request: Request) -> Response:
    """Prometheus metrics, summed over this server's workers. A tenant's key gets no other tenant's series."""
    folder, tenant = os.environ.get(SHARED_METRICS), caller_of(request).tenant_name
    registry = _all_workers(Path(folder)) if folder else worker_of(request).metrics.registry
    return Response(
        generate_latest(_OneTenant(registry, tenant) if tenant else registry),
        media_type=CONTENT_TYPE_PLAIN_0_0_4,
    )


class _OneTenant(Collector):
    def __init__(self, registry: CollectorRegistry, tenant: str) -> None:
        self._registry, self._tenant = registry, tenant

    def collect(self) -> Iterator[Metric]:
        for metric in self._registry.collect():
            metric.samples = [
                each for each in metric.samples if each.labels.get("tenant", "") in ("", self._tenant)
            ]
            yield metric


def _all_workers(folder: Path) -> CollectorRegistry:
    # A killed worker cannot withdraw its own gauges, and would count as having open streams for ever.
    for gauges in folder.glob("gauge_live*.db") if os.name == "posix" else ():
        try:
            os.kill(int(gauges.stem.rpartition("_")[2]), 0)
        except ProcessLookupError:
            gauges.unlink(missing_ok=True)
    registry = CollectorRegistry()
    multiprocess.MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    return registry
