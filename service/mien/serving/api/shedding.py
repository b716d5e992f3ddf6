"""Refuses surplus frames from their headers alone."""

from starlette.requests import Request
from starlette.types import ASGIApp, Receive, Scope, Send

from mien import routes
from mien.serving.admission.crowd import Crowd
from mien.serving.admission.scheduler import at_capacity
from mien.serving.api.problems import handle

_FRAMES = routes.pattern(routes.FRAMES)


class ShedSurplus:
    """Routing a frame and reading its session cost half as much as analysing it.

    If a refusal came only after those, a worker at three times its capacity would do nothing but refuse.
    """

    def __init__(self, app: ASGIApp, crowd: Crowd) -> None:
        self._app, self._crowd = app, crowd

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        route = scope["type"] == "http" and _FRAMES.fullmatch(scope["path"], len(scope["root_path"]))
        if route and not self._crowd.has_room_for(route[1]):
            await (await handle(Request(scope), at_capacity()))(scope, receive, send)
        else:
            await self._app(scope, receive, send)
