"""Runs the application under uvicorn."""

import ipaddress
import logging
import multiprocessing
import os
import signal
import socket
import tempfile
import threading
from contextlib import suppress
from typing import Any

from fastapi import FastAPI
from uvicorn import Config, Server
from uvicorn.supervisors import Multiprocess

from mien.api.app import create_app
from mien.api.health import SHARED_METRICS
from mien.api.logs import log_config
from mien.server.connections import HttpConnection, StreamConnection
from mien.server.listeners import claim_port, for_one_worker, for_several_workers
from mien.server.tuning import tune_process
from mien.settings import Settings, SettingsError, load_settings, misspelt_settings

_logger = logging.getLogger(__name__)


def run(host: str, port: int, workers: int) -> None:
    settings = load_settings()
    tune_process()
    if workers > 1 and not settings.redis_url:
        raise SettingsError(
            "Several workers need MIEN_REDIS_URL: without Redis, each would know only its own sessions."
        )
    # Built here in any case, or each worker would fail by itself and be restarted for ever.
    app = create_app(settings)
    with claim_port(host, port) as listener:
        if workers == 1:
            config = Config(app, workers=1, **_uvicorn_options(settings))
            _announce(settings, listener)
            with suppress(KeyboardInterrupt):
                Server(config).run(for_one_worker(listener))
            return
        with tempfile.TemporaryDirectory(prefix="mien-metrics-") as os.environ[SHARED_METRICS]:
            config = Config(_supervised_app, factory=True, workers=workers, **_uvicorn_options(settings))
            _announce(settings, listener)
            _Supervisor(config, for_several_workers(listener)).run()


class _Supervisor(Multiprocess):
    def keep_subprocess_alive(self) -> None:
        # With the worker's end of the pipe still open here, a check would wait for a dead worker's answer.
        for process in self.processes:
            process.child_conn.close()
        super().keep_subprocess_alive()

    def terminate_all(self) -> None:
        # Left open, the port would take new connections during the drain that nobody will answer.
        for listener in self.sockets:
            listener.close()
        super().terminate_all()


def _supervised_app() -> FastAPI:
    tune_process()
    threading.Thread(target=_stop_with_supervisor, daemon=True).start()
    return create_app()


def _stop_with_supervisor() -> None:
    """A killed supervisor's workers would otherwise keep the port from its successor."""
    if supervisor := multiprocessing.parent_process():
        supervisor.join()
        signal.raise_signal(signal.SIGTERM)


def _uvicorn_options(settings: Settings) -> dict[str, Any]:
    return {
        "http": HttpConnection,
        "ws": StreamConnection,
        "lifespan": "on",
        "log_config": log_config(settings.log_level),
        "access_log": False,
        "server_header": False,
        # Longer than a proxy keeps an idle connection, so that it never reuses one just as it closes.
        "timeout_keep_alive": 75,
        # A little longer than the drain, so that work which is refused at its end can say so.
        "timeout_graceful_shutdown": settings.drain_s + 2,
        # On a busy machine a worker can take over the default 5 s to start, and would be killed for it.
        "timeout_worker_healthcheck": 30,
    }


def _announce(settings: Settings, listener: socket.socket) -> None:
    host, port = listener.getsockname()[:2]
    address = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
    store = "Redis" if settings.redis_url else "this process"
    _logger.info("Serving http://%s%s/ with sessions in %s", address, settings.root_path, store)
    if not (settings.api_keys or ipaddress.ip_address(host).is_loopback):
        _logger.warning(
            "There are no MIEN_API_KEYS: any program that can reach this port can use the service."
        )
    for given, meant in misspelt_settings().items():
        _logger.warning("%s is not a setting, and is ignored. Did you mean %s?", given, meant)
