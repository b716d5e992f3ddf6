"""The route for stills."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from mien import paths
from mien.api.bodies import read_image
from mien.api.schema import GUARDED, IMAGE_BODY, WITH_BODY, refusals
from mien.api.worker import worker_of
from mien.arrays import Grey
from mien.options import StillOptions
from mien.pipeline.observe import ObservedFrame
from mien.pipeline.still import observe_still, report_still
from mien.results import FrameResult

router = APIRouter(tags=["files"])


@router.post(
    paths.IMAGES,
    response_model=FrameResult,
    openapi_extra=IMAGE_BODY,
    responses=refusals(*GUARDED, *WITH_BODY, "invalid_image", "model_not_found"),
)
async def analyze_image(request: Request, options: Annotated[StillOptions, Query()]) -> Response:
    """Every face in one picture, largest first."""
    worker = worker_of(request)
    model = worker.catalog.get(options.model)

    def observe(image: Grey, max_faces: int) -> ObservedFrame:
        return observe_still(model.extractor, image, options.model_copy(update={"max_faces": max_faces}))

    limit = worker.settings.max_faces
    max_faces = min(options.max_faces, limit) if "max_faces" in request.query_params else limit
    async with read_image(request) as (image, _):
        caller = request.client.host if request.client else ""
        async with worker.observer.turn(caller):
            observed = await worker.observer.look_for_all(image, observe, max_faces)
    worker.metrics.stills.inc()
    return Response(report_still(model, observed, options).to_json(), media_type="application/json")
