"""Refuses surplus frames and stills from their headers alone."""

from starlette.requests import Request
from starlette.types import ASGIApp, Receive, Scope, Send

from mien import routes
from mien.errors import OverloadedError
from mien.serving.admission.scheduler import at_capacity
from mien.serving.api.problems import handle
from mien.serving.api.requests import CALLER
from mien.serving.worker import Worker

_PICTURES = routes.pattern(routes.FRAMES, routes.IMAGES)


class ShedSurplus:
    """Routing a frame and reading its session cost half as much as analysing it.

    If a refusal came only after those, a worker at three times its capacity would do nothing but refuse.
    """

    def __init__(self, app: ASGIApp, worker: Worker) -> None:
        self._app, self._limits, self._frames = app, worker.limits, worker.frames

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        route = scope.get("method") == "POST" and _PICTURES.fullmatch(scope["path"], len(scope["root_path"]))
        try:
            if route:
                lane = self._frames.lane_of(route[1] or "", scope[CALLER])
                if route[1] and not self._limits.backlog.has_room_for(lane):
                    raise at_capacity()
                if rate := self._limits.rates.get(lane.tenant):
                    rate.take()
        except OverloadedError as error:
            await (await handle(Request(scope), error))(scope, receive, send)
        else:
            await self._app(scope, receive, send)
