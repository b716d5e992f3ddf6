"""The route for stills."""

from fastapi import APIRouter, Request, Response

from mien import routes
from mien.core.arrays import Grey
from mien.core.options import StillOptions
from mien.core.pipeline.observe import ObservedFrame
from mien.core.pipeline.still import observe_still, report_still
from mien.core.results import FrameResult
from mien.serving.api.bodies import read_image
from mien.serving.api.requests import caller_of, read_query, while_connected, worker_of
from mien.serving.api.schema import GUARDED, STILL_BODY, WITH_BODY, query_of, refusals

router = APIRouter(tags=["files"])


@router.post(
    routes.IMAGES,
    response_model=FrameResult,
    openapi_extra=STILL_BODY | query_of(StillOptions),
    responses=refusals(*GUARDED, *WITH_BODY, "invalid_image", "invalid_video", "no_face", "model_not_found"),
)
async def analyze_image(request: Request) -> Response:
    """Every face in one picture, largest first.

    A form may hold a second file, named `baseline`: a picture or a short video of the largest face at rest.
    """
    worker, caller, options = worker_of(request), caller_of(request), read_query(request, StillOptions)
    model = worker.catalog.get(options.model)

    def observe(image: Grey, max_faces: int) -> ObservedFrame:
        return observe_still(model.extractor, image, options.model_copy(update={"max_faces": max_faces}))

    limit = worker.settings.max_faces
    max_faces = min(options.max_faces, limit) if "max_faces" in request.query_params else limit
    async with read_image(request, with_baseline=True) as body, while_connected(request):
        rest = await worker.player.read_baseline(model, body.baseline, caller) if body.baseline else None
        observed = await worker.observer.look_at_still(caller.lane, body.image, observe, max_faces)
    worker.usage.count_frames(caller.tenant_name, "image")
    return Response(report_still(model, observed, options, rest).to_json(), media_type="application/json")
