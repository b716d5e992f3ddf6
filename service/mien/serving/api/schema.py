"""The parts of the OpenAPI and AsyncAPI descriptions that the routes' signatures do not give."""

import json
from collections import defaultdict
from typing import Annotated, Any

from fastapi import FastAPI, Query
from fastapi.openapi.utils import get_openapi
from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from mien import routes
from mien.core.options import ServedOptions, Stamp
from mien.serving.api.messages import FrameMessage
from mien.serving.api.problems import MEDIA_TYPE, STATUS_OF_CODE, Problem

# OpenAPI 3.1 gives raw bytes no `type`. With "string", a generated client would refuse a Blob.
_BINARY = {"contentMediaType": "application/octet-stream"}
_BASELINE = _BINARY | {"description": "A picture or a short video of the person at rest."}
_PICTURE = (
    "data:image/png;base64,"
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNoAAAAggCBd81ytgAAAABJRU5ErkJggg=="
)
"""One grey pixel, so that an example can be sent as it is."""
_JSON_BODIES: list[type[BaseModel]] = []
"""The models that routes have named as their bodies, whose schemas the description must then hold."""
_READING_ORDER = (
    routes.SESSIONS,
    routes.FRAMES,
    routes.SESSION,
    routes.FINISH,
    routes.EVENTS,
    routes.BASELINE,
)
"""Routes are registered busiest first, but described in the order in which a newcomer calls them."""


def _reference(name: str) -> dict[str, str]:
    return {"$ref": f"#/components/schemas/{name}"}


def _json(model: type[BaseModel], example: dict[str, Any]) -> dict[str, Any]:
    _JSON_BODIES.append(model)
    return {"application/json": {"schema": _reference(model.__name__), "example": example}}


def _file(**further_parts: dict[str, str]) -> dict[str, Any]:
    form = {"type": "object", "properties": {"file": _BINARY, **further_parts}, "required": ["file"]}
    return {"application/octet-stream": {"schema": _BINARY}, "multipart/form-data": {"schema": form}}


def _body(content: dict[str, Any], *, required: bool = True) -> dict[str, Any]:
    return {"requestBody": {"required": required, "content": content}}


def _form(**parts: dict[str, Any]) -> dict[str, Any]:
    return {
        "multipart/form-data": {
            "schema": {"type": "object", "properties": parts, "required": list(parts)[:-1]}
        }
    }


def job_body(source: type[BaseModel]) -> dict[str, Any]:
    return _body(_file(baseline=_BASELINE) | _json(source, {"source": "calls/1.mp4"}))


def lesson_body(lesson: type[BaseModel]) -> dict[str, Any]:
    """The form comes first, since /docs can offer no example with faces in it."""
    pictures = {"type": "array", "items": {"type": "string", "format": "binary"}}
    name = {"type": "string", "examples": ["pout"]}
    # Without an example of its own, /docs would send the word "string" as one of them.
    others: dict[str, Any] = {**pictures, "examples": [[]]}
    as_json = _json(lesson, {"name": "pout", "rest": [_PICTURE], "examples": [_PICTURE]})
    return _body(_form(name=name, rest=pictures, examples=pictures, others=others) | as_json)


def query_of(model: type[BaseModel], *others: dict[str, Any]) -> dict[str, Any]:
    """The `openapi_extra` of a route that reads its query as this model."""
    fields = _with_defaults_in_words(model)[model.__name__]["properties"]
    return {"parameters": [*others, *(_in_query(name, field) for name, field in fields.items())]}


def _in_query(name: str, field: dict[str, Any]) -> dict[str, Any]:
    """Only plain values and lists of text: /docs fills in anything else, and generators cannot send it."""
    schema = field.get("anyOf", [field])[0]
    schema, words = (
        {key: schema[key] for key in schema.keys() - {"description", "title"}},
        field["description"],
    )
    if name == "gestures":
        schema = {"type": "array", "items": {"type": "string"}}
    elif schema["type"] in ("array", "object"):
        schema, words = {"type": "string"}, f"{words} As JSON."
    return {"name": name, "in": "query", "description": words, "schema": dict(sorted(schema.items()))}


def text_answer(*media_types: str) -> dict[int | str, dict[str, Any]]:
    return {200: {"content": {each: {"schema": {"type": "string"}} for each in media_types}}}


GUARDED = ("unauthorized", "forbidden")
IN_SESSION = (
    *GUARDED,
    "session_not_found",
    "model_changed",
    "invalid_request",
    "overloaded",
    "store_unavailable",
)
WITH_BODY = ("invalid_request", "too_large", "request_timeout", "overloaded")


def refusals(*codes: str) -> dict[int | str, dict[str, Any]]:
    by_status = defaultdict(list)
    for code in dict.fromkeys(codes):
        by_status[STATUS_OF_CODE[code]].append(f"`{code}`")
    content = {MEDIA_TYPE: {"schema": _reference("Problem")}}
    return {
        status: {"description": ", ".join(by_status[status]), "content": content}
        for status in sorted(by_status)
    }


def openapi(app: FastAPI) -> dict[str, Any]:
    document = get_openapi(
        title=app.title, version=app.version, description=app.description, routes=app.routes
    )
    document["paths"] = dict.fromkeys(_READING_ORDER) | document["paths"]
    components = document["components"]
    schemas = components["schemas"]
    # A summary gives every option, whereas a request needs none.
    schemas["OptionsInForce"] = schemas.pop("ServedOptions") | {"title": "OptionsInForce"}
    schemas["SessionSummary"]["properties"]["options"] |= _reference("OptionsInForce")
    components["schemas"] = dict(sorted((schemas | _with_defaults_in_words(*_JSON_BODIES, Problem)).items()))
    components["securitySchemes"] = {
        "bearer": {
            "type": "http",
            "scheme": "bearer",
            "description": "An API key or a session's token, if the server has keys.",
        }
    }
    described: dict[str, Any] = json.loads(
        json.dumps(document).replace("ServedOptions", "SessionOptions"), object_hook=_with_width
    )
    return described | {"security": [{"bearer": []}, {}]}


def _with_width(schema: dict[str, Any]) -> dict[str, Any]:
    """Generators otherwise choose 32 bits, in which an hour's timestamps lose their fractions."""
    kind = schema.get("type")
    width = {"number": "double", "integer": "int64"}.get(kind) if isinstance(kind, str) else None
    return schema | {"format": width} if width else schema


def _with_defaults_in_words(*models: type[BaseModel]) -> dict[str, Any]:
    """Client generators take a property that has a `default` to be always there, even in a request."""
    _, described = models_json_schema(
        [(model, "validation") for model in models], ref_template=_reference("{model}")["$ref"]
    )
    schemas: dict[str, Any] = described["$defs"]
    for field in (field for schema in schemas.values() for field in schema.get("properties", {}).values()):
        if (default := field.pop("default", None)) is not None:
            words = f"{field.get('description', '')} Default: `{json.dumps(default)}`."
            field["description"] = words.lstrip()
    return schemas


# Bodies are read by hand, within limits, so FastAPI cannot infer them.
_FRAME = _json(FrameMessage, {"image": _PICTURE})
IMAGE_BODY = _body(_file() | _FRAME)
STILL_BODY = _body(_file(baseline=_BASELINE) | _FRAME)
VIDEO_BODY = _body(_file(baseline=_BASELINE))
OPTIONS_BODY = _body(
    _json(ServedOptions, {"model": "default", "max_faces": 1, "record": True}), required=False
)
# Left to FastAPI, reading these would take a twentieth of a frame's time.
FRAME_PARAMETERS = query_of(
    Stamp, {"name": "id", "in": "path", "required": True, "schema": {"type": "string"}}
)
FRAMES_ANSWER = text_answer("application/x-ndjson", "text/csv")
After = Annotated[int, Query(ge=0, le=2**53, description="Leave out the first so many.")]


def asyncapi(app: FastAPI) -> dict[str, Any]:
    seq = {"type": ["integer", "null"]}
    error = {
        "type": "object",
        "properties": {"error": _reference("Problem"), "seq": seq},
        "required": ["error"],
    }
    sent = {
        "image": {
            "description": "An image file. A line of JSON may come first: a `FrameMessage` with no image.",
            "contentType": "application/octet-stream",
            "payload": _BINARY,
        },
        "frame": {"payload": _reference("FrameMessage")},
    }
    replies = {"result": {"payload": _reference("FrameResult")}, "error": {"payload": error}}
    mode = {"type": "string", "enum": ["all", "latest"], "default": "all"}
    channel = {"$ref": "#/channels/stream"}

    def references(messages: dict[str, Any]) -> list[dict[str, str]]:
        return [{"$ref": f"#/channels/stream/messages/{name}"} for name in messages]

    return {
        "asyncapi": "3.0.0",
        "info": {"title": f"{app.title} stream", "version": app.version},
        "defaultContentType": "application/json",
        "channels": {
            "stream": {
                "address": routes.STREAM,
                "description": "One message a frame, one reply each, in order. "
                "If the stream cannot go on, the error is sent and the close code is 4000 plus its status.",
                "parameters": {"id": {"description": "The session's id."}},
                "bindings": {"ws": {"query": {"type": "object", "properties": {"mode": mode}}}},
                "messages": sent | replies,
            }
        },
        "operations": {
            "analyzeFrame": {
                "action": "receive",
                "channel": channel,
                "messages": references(sent),
                "reply": {"channel": channel, "messages": references(replies)},
            }
        },
        "components": {"schemas": app.openapi()["components"]["schemas"]},
    }
