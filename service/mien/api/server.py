"""Runs the application under uvicorn."""

import logging.config
import os
import tempfile
from typing import Any

import uvicorn

from mien.api.app import create_app
from mien.api.health import SHARED_METRICS
from mien.api.logs import log_config
from mien.api.messages import encoded_size
from mien.catalog import Catalog
from mien.settings import Settings, SettingsError, load_settings

_DRAIN_S = 25


def run(host: str, port: int, workers: int) -> None:
    settings = load_settings()
    if workers > 1 and not settings.redis_url:
        raise SettingsError(
            "Several workers need MIEN_REDIS_URL: without Redis, each would know only its own sessions."
        )
    options: dict[str, Any] = _uvicorn_options(settings) | {"host": host, "port": port}
    if workers == 1:
        app = create_app(settings)
        _announce(settings, host, port)
        uvicorn.run(app, **options)
        return
    # Checked here first, or each worker would fail by itself and be restarted for ever.
    Catalog(settings.model_dir)
    _announce(settings, host, port)
    with tempfile.TemporaryDirectory(prefix="mien-metrics-") as os.environ[SHARED_METRICS]:
        uvicorn.run("mien.api.app:create_app", factory=True, workers=workers, **options)


def _uvicorn_options(settings: Settings) -> dict[str, Any]:
    return {
        "log_config": log_config(settings.log_level),
        "access_log": False,
        "server_header": False,
        "ws_max_size": encoded_size(settings.max_image_bytes),
        # Images are compressed already.
        "ws_per_message_deflate": False,
        # Longer than a proxy keeps an idle connection, so that it never reuses one just as it closes.
        "timeout_keep_alive": 75,
        "timeout_graceful_shutdown": _DRAIN_S,
    }


def _announce(settings: Settings, host: str, port: int) -> None:
    logging.config.dictConfig(log_config(settings.log_level))
    store = "Redis" if settings.redis_url else "this process"
    logging.getLogger(__name__).info(
        "Serving http://%s:%d%s/ with sessions in %s", host, port, settings.root_path, store
    )
