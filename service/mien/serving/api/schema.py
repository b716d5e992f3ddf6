"""The parts of the OpenAPI and AsyncAPI descriptions that the routes' signatures do not give."""

import json
from collections import defaultdict
from typing import Any

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi
from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from mien import routes
from mien.core.options import SessionOptions, Stamp
from mien.serving.api.messages import FrameMessage
from mien.serving.api.problems import MEDIA_TYPE, STATUS_OF_CODE, Problem

# OpenAPI 3.1 gives raw bytes no `type`. With "string", a generated client would refuse a Blob.
_BINARY = {"contentMediaType": "application/octet-stream"}
_BASELINE = _BINARY | {"description": "A picture or a short video of the person at rest."}
_JSON_BODIES: list[type[BaseModel]] = []
"""The models that routes have named as their bodies, whose schemas the description must then hold."""
_READING_ORDER = (routes.SESSIONS, routes.FRAMES, routes.SESSION, routes.BASELINE)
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


def json_body(model: type[BaseModel], example: dict[str, Any], *, required: bool = True) -> dict[str, Any]:
    """The `openapi_extra` of a route whose body is this model. /docs offers to send the example."""
    return _body(_json(model, example), required=required)


# Bodies are read by hand, within limits, so FastAPI cannot infer them.
_FRAME = _json(FrameMessage, {"image": "data:image/jpeg;base64,…"})
IMAGE_BODY = _body(_file() | _FRAME)
STILL_BODY = _body(_file(baseline=_BASELINE) | _FRAME)
VIDEO_BODY = _body(_file(baseline=_BASELINE))
OPTIONS_BODY = json_body(SessionOptions, {"model": "default", "max_faces": 1}, required=False)


def _in_query(name: str, field: dict[str, Any]) -> dict[str, Any]:
    schema = field["anyOf"][0]
    # A list goes as JSON.
    form = {"content": {"application/json": {"schema": schema}}} if "items" in schema else {"schema": schema}
    return {"name": name, "in": "query", "description": field["description"], **form}


# Left to FastAPI, reading these would take a twentieth of a frame's time.
_STAMP = Stamp.model_json_schema(ref_template=_reference("{model}")["$ref"])["properties"]
FRAME_PARAMETERS = {
    "parameters": [
        {"name": "id", "in": "path", "required": True, "schema": {"type": "string"}},
        *(_in_query(name, field) for name, field in _STAMP.items()),
    ]
}

GUARDED = ("unauthorized", "forbidden")
IN_SESSION = (*GUARDED, "session_not_found", "model_changed", "invalid_request", "store_unavailable")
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
    schemas["OptionsInForce"] = schemas["SessionOptions"] | {"title": "OptionsInForce"}
    schemas["SessionSummary"]["properties"]["options"] |= _reference("OptionsInForce")
    components["schemas"] = dict(sorted((schemas | _with_defaults_in_words(*_JSON_BODIES, Problem)).items()))
    components["securitySchemes"] = {
        "bearer": {
            "type": "http",
            "scheme": "bearer",
            "description": "An API key or a session's token, if the server has keys.",
        }
    }
    return document | {"security": [{"bearer": []}, {}]}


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
