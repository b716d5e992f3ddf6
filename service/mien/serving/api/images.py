"""The route for stills."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from mien import routes
from mien.core.arrays import Grey
from mien.core.options import StillOptions, checked
from mien.core.pipeline.observe import ObservedFrame
from mien.core.pipeline.still import observe_still, report_still
from mien.core.results import FrameResult
from mien.serving.api.baseline import read_baseline
from mien.serving.api.bodies import read_image
from mien.serving.api.presence import while_connected
from mien.serving.api.schema import GUARDED, STILL_BODY, WITH_BODY, refusals
from mien.serving.api.worker import caller_of, worker_of

router = APIRouter(tags=["files"])


@router.post(
    routes.IMAGES,
    response_model=FrameResult,
    openapi_extra=STILL_BODY,
    responses=refusals(*GUARDED, *WITH_BODY, "invalid_image", "invalid_video", "no_face", "model_not_found"),
)
async def analyze_image(request: Request, options: Annotated[StillOptions, Query()]) -> Response:
    """Every face in one picture, largest first.

    A form may hold a second file, named `baseline`: a picture or a short video of the largest face at rest.
    """
    worker = worker_of(request)
    model = worker.catalog.get(options.model)

    def observe(image: Grey, max_faces: int) -> ObservedFrame:
        return observe_still(model.extractor, image, options.model_copy(update={"max_faces": max_faces}))

    limit = worker.settings.max_faces
    max_faces = min(options.max_faces, limit) if "max_faces" in request.query_params else limit
    async with read_image(request, with_baseline=True) as body, while_connected(request):
        rest = await read_baseline(request, model, body.baseline) if body.baseline else None
        observed = await worker.observer.look_at_still(caller_of(request), body.image, observe, max_faces)
    worker.metrics.stills.inc()
    return Response(report_still(model, observed, options, rest).to_json(), media_type="application/json")


async def analyze_image_by_query(request: Request) -> Response:
    return await analyze_image(request, checked(StillOptions, dict(request.query_params)))
