"""The parts of the OpenAPI and AsyncAPI descriptions that the routes' signatures do not give."""

from collections import defaultdict
from typing import Any

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi
from pydantic import BaseModel

from mien.api.messages import FrameMessage
from mien.api.problems import MEDIA_TYPE, STATUS_OF_CODE, Problem
from mien.options import SessionOptions, Stamp

_BINARY = {"type": "string", "format": "binary"}
_FORM = {"schema": {"type": "object", "properties": {"file": _BINARY}, "required": ["file"]}}
_FILE = {"application/octet-stream": {"schema": _BINARY}, "multipart/form-data": _FORM}


def _reference(name: str) -> dict[str, str]:
    return {"$ref": f"#/components/schemas/{name}"}


def _json(model: type[BaseModel]) -> dict[str, Any]:
    return {"application/json": {"schema": _reference(model.__name__)}}


# Bodies are read by hand, within limits, so FastAPI cannot infer them.
IMAGE_BODY = {"requestBody": {"required": True, "content": _FILE | _json(FrameMessage)}}
VIDEO_BODY = {"requestBody": {"required": True, "content": _FILE}}
OPTIONS_BODY = {"requestBody": {"required": False, "content": _json(SessionOptions)}}

# Left to FastAPI, reading these three would take a twentieth of a frame's time.
FRAME_PARAMETERS = {
    "parameters": [
        {"name": "id", "in": "path", "required": True, "schema": {"type": "string"}},
        *(
            {"name": name, "in": "query", "description": field["description"], "schema": field["anyOf"][0]}
            for name, field in Stamp.model_json_schema()["properties"].items()
        ),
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
    components = document["components"]
    components["schemas"] |= {
        model.__name__: model.model_json_schema() for model in (FrameMessage, Problem, SessionOptions)
    }
    components["securitySchemes"] = {
        "bearer": {
            "type": "http",
            "scheme": "bearer",
            "description": "An API key or a session's token, if the server has keys.",
        }
    }
    return document | {"security": [{"bearer": []}, {}]}


def asyncapi(app: FastAPI) -> dict[str, Any]:
    seq = {"type": ["integer", "null"]}
    error = {
        "type": "object",
        "properties": {"error": _reference("Problem"), "seq": seq},
        "required": ["error"],
    }
    sent = {
        "image": {"contentType": "application/octet-stream", "payload": _BINARY},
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
                "address": "/v1/sessions/{id}/stream",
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
