"""Routes for whoever runs the service."""

import os
from pathlib import Path

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, generate_latest, multiprocess

from mien import routes
from mien.serving.api.schema import GUARDED, refusals
from mien.serving.api.worker import worker_of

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
    """Prometheus metrics, summed over this server's workers."""
    folder = os.environ.get(SHARED_METRICS)
    registry = _all_workers(Path(folder)) if folder else worker_of(request).metrics.registry
    return Response(generate_latest(registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)


def _all_workers(folder: Path) -> CollectorRegistry:
    # A killed worker cannot withdraw its own gauges, and would count as having open streams for ever.
    for gauges in folder.glob("gauge_livesum_*.db") if os.name == "posix" else ():
        try:
            os.kill(int(gauges.stem.rpartition("_")[2]), 0)
        except ProcessLookupError:
            gauges.unlink(missing_ok=True)
    registry = CollectorRegistry()
    multiprocess.MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    return registry
