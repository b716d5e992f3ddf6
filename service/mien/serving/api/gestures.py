"""Routes that list the preset gestures, and teach new ones."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Request

from mien import routes
from mien.core.gestures.definitions import Gesture
from mien.core.gestures.lesson import Lesson, naming
from mien.core.gestures.presets import PRESETS, PresetName
from mien.core.pipeline.lesson import observe_teacher, teach_from
from mien.core.results import about
from mien.serving.api.bodies import read_json, unpack
from mien.serving.api.messages import from_base64
from mien.serving.api.presence import while_connected
from mien.serving.api.queries import check_query
from mien.serving.api.schema import GUARDED, WITH_BODY, json_body, refusals
from mien.serving.api.worker import caller_of, worker_of

_PICTURE = "data:image/jpeg;base64,…"

router = APIRouter(tags=["gestures"])


@dataclass
class Preset:
    """A gesture that a session can ask for by name."""

    name: Annotated[PresetName, about("For the option `gestures`.")]
    description: Annotated[str, about("How it is made.")]
    definition: Annotated[Gesture | None, about("To copy and edit; null for a movement of the head or gaze.")]


@dataclass
class PresetList:
    """The gestures that come ready made."""

    presets: Annotated[list[Preset], about("All of them.")]


@router.get(routes.GESTURES, responses=refusals(*GUARDED))
async def list_gestures() -> PresetList:
    """The presets that sessions can choose."""
    return PresetList(
        [
            Preset(name, description, definition if isinstance(definition, dict) else None)
            for name, (description, definition) in PRESETS.items()
        ]
    )


@router.post(
    routes.GESTURES,
    openapi_extra=json_body(Lesson, {"name": "pout", "rest": [_PICTURE], "examples": [_PICTURE]}),
    responses=refusals(*GUARDED, *WITH_BODY, "invalid_image", "no_face"),
)
async def teach_gesture(request: Request) -> Gesture:
    """Makes a definition for the option `gestures` from a few pictures of one person. Nothing is stored."""
    check_query(request)
    observer, faces = worker_of(request).observer, {}
    async with read_json(request, Lesson) as lesson, while_connected(request):
        for place, text in lesson.pictures().items():
            with naming(place):
                image = await unpack(request, partial(from_base64, text), len(text))
                faces[place] = await observer.look_at_upload(caller_of(request), image, observe_teacher)
    return teach_from(lesson.name, faces)
