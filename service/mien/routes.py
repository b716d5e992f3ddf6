"""The path of every route, for the server and its clients. Fill one in as `FRAMES.format(id=session_id)`."""

import re

SESSIONS = "/v1/sessions"
SESSION = SESSIONS + "/{id}"
FRAMES = SESSION + "/frames"
STREAM = SESSION + "/stream"
BASELINE = SESSION + "/baseline"
EVENTS = SESSION + "/events"
FINISH = SESSION + "/finish"
USAGE = "/v1/usage"
JOBS = "/v1/jobs"
JOB = JOBS + "/{id}"
JOB_FRAMES = JOB + "/frames"
IMAGES = "/v1/images"
VIDEOS = "/v1/videos"
GESTURES = "/v1/gestures"
MODELS = "/v1/models"
MANIFOLD = MODELS + "/{name}/manifold"
COLUMNS = MODELS + "/{name}/columns"

ALIVE = "/healthz"
READY = "/readyz"
METRICS = "/metrics"

PAGE = "/"
PAGE_FILES = "/static"
JAVASCRIPT_CLIENT = "/mien.js"
DOCS = "/docs"
DESCRIPTION = "/openapi.json"


def pattern(*paths: str) -> re.Pattern[str]:
    """Matches any of the paths, for code that runs before routing. Each `{parameter}` becomes a group."""
    return re.compile("|".join(re.sub(r"\\\{\w+\\\}", "([^/]+)", re.escape(path)) for path in paths))
