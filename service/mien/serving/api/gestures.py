"""Routes that list the preset gestures, and teach new ones."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Request

from mien import routes
from mien.core.gestures.definitions import Gesture
from mien.core.gestures.lesson import MAX_PICTURES, PARTS, Lesson, LessonArguments, naming
from mien.core.gestures.presets import PRESETS, PresetName
from mien.core.options import checked
from mien.core.pipeline.lesson import observe_teacher, teach_from
from mien.core.results import about
from mien.serving.api.bodies import is_multipart, read_json, read_pictures, unpack
from mien.serving.api.messages import from_base64
from mien.serving.api.requests import caller_of, check_query, while_connected, worker_of
from mien.serving.api.schema import GUARDED, WITH_BODY, lesson_body, refusals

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
    openapi_extra=lesson_body(Lesson),
    responses=refusals(*GUARDED, *WITH_BODY, "invalid_image", "no_face"),
)
async def teach_gesture(request: Request) -> Gesture:
    """Makes a definition for the option `gestures` from a few pictures of one person. Nothing is stored."""
    check_query(request)
    observer, lane, faces = worker_of(request).observer, caller_of(request).lane, {}
    async with _read_lesson(request) as lesson, while_connected(request):
        for place, picture in lesson.pictures().items():
            with naming(place):
                if isinstance(picture, str):
                    picture = await unpack(request, partial(from_base64, picture), len(picture))
                faces[place] = await observer.look_at_upload(lane, picture, observe_teacher)
    return teach_from(lesson.name, faces)


@asynccontextmanager
async def _read_lesson(request: Request) -> AsyncIterator[LessonArguments]:
    if not is_multipart(request):
        async with read_json(request, Lesson) as lesson:
            yield lesson
        return
    async with read_pictures(request, len(PARTS) * MAX_PICTURES) as parts:
        pictures = {part: [content for name, content in parts if name == part] for part in PARTS}
        yield checked(LessonArguments, dict(parts) | pictures)
