"""The route for stills."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, Field

from mien.api.bodies import read_image
from mien.api.schema import GUARDED, IMAGE_BODY, WITH_BODY, refusals
from mien.api.worker import worker_of
from mien.pipeline.observe import observe_still
from mien.pipeline.reading import report_still
from mien.results import FrameResult

router = APIRouter(tags=["files"])


class StillOptions(BaseModel):
    model: str = Field("default", description="A name from `/v1/models`.")
    cropped: bool = Field(False, description="The image is one face already, so none is searched for.")


@router.post(
    "/v1/images",
    response_model=FrameResult,
    openapi_extra=IMAGE_BODY,
    responses=refusals(*GUARDED, *WITH_BODY, "invalid_image", "model_not_found"),
)
async def analyze_image(request: Request, options: Annotated[StillOptions, Query()]) -> Response:
    """Every face in one picture, largest first."""
    worker = worker_of(request)
    model = worker.catalog.get(options.model)

    observe = partial(observe_still, model, cropped=options.cropped)
    async with read_image(request) as (image, _):
        caller = request.client.host if request.client else ""
        async with worker.observer.turn(caller):
            sighting = await worker.observer.look_for_all(image, observe, worker.settings.max_faces)
    worker.metrics.stills.inc()
    return Response(report_still(model, sighting).to_json(), media_type="application/json")
