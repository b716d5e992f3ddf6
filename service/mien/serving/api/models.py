"""Routes that describe the models."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Query, Request

from mien import routes
from mien.columns import Column, frame_columns
from mien.core.resources import ModelList
from mien.core.results import about
from mien.serving.api.requests import worker_of
from mien.serving.api.schema import GUARDED, refusals

_DRAWN_POINTS = 1500

router = APIRouter(tags=["models"])


@dataclass
class Manifold:
    """A sample of the gallery, in the space of each result's `embedding`."""

    points: Annotated[list[list[float]], about("Where each example lies.")]
    labels: Annotated[list[str], about("The label of each point.")]


@router.get(routes.MODELS, responses=refusals(*GUARDED))
async def list_models(request: Request) -> ModelList:
    """The models that sessions can choose."""
    return ModelList(worker_of(request).catalog.describe())


@router.get(routes.MANIFOLD, responses=refusals(*GUARDED, "model_not_found", "invalid_request"))
async def read_manifold(request: Request, name: str) -> Manifold:
    """Labelled points to draw a face's path over."""
    model = worker_of(request).catalog.get(name)
    sample = slice(None, None, len(model.gallery.points) // _DRAWN_POINTS + 1)
    labels = [model.labels[index] for index in model.gallery.votes[sample].argmax(axis=1)]
    return Manifold(model.gallery.points[sample].astype(float).round(3).tolist(), labels)


@router.get(routes.COLUMNS, responses=refusals(*GUARDED, "model_not_found", "invalid_request"))
async def read_columns(
    request: Request,
    name: str,
    gestures: Annotated[list[str] | None, Query(description="The names of the session's gestures.")] = None,
    points: Annotated[bool, Query(description="Whether the session has the option `points`.")] = False,
) -> list[Column]:
    """The columns of `mien analyze --csv`, so that a client can write the same table from frame results."""
    return frame_columns(worker_of(request).catalog.get(name).labels, gestures or (), points=points)
