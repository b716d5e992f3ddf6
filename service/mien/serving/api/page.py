"""Serves the live page."""

from pathlib import Path

from fastapi import FastAPI
from starlette.responses import FileResponse, Response
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

import mien
from mien import routes
from mien.serving.api import javascript

_STATIC = Path(mien.__file__).parent / "web"
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob:; media-src 'self' blob:; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'self'",
    "X-Content-Type-Options": "nosniff",
    # Browsers ask again each time, or after an upgrade they would mix old modules with new ones.
    "Cache-Control": "no-cache",
}
# Python would ask the system, and a Windows registry may call scripts plain text, which browsers do not run.
_MEDIA_TYPES = {
    ".html": "text/html; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".css": "text/css; charset=utf-8",
    ".svg": "image/svg+xml",
}


class _PageFiles(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers.update(_HEADERS)
        if media_type := _MEDIA_TYPES.get(Path(path).suffix):
            response.headers["Content-Type"] = media_type
        return response


def add_page(app: FastAPI) -> None:
    @app.get(routes.PAGE, include_in_schema=False)
    async def page() -> FileResponse:
        return FileResponse(_STATIC / "index.html", headers=_HEADERS, media_type=_MEDIA_TYPES[".html"])

    app.include_router(javascript.router)
    app.mount(routes.PAGE_FILES, _PageFiles(directory=_STATIC))
