"""Runs the application under uvicorn, in one process or several."""

import ipaddress
import logging
import logging.config
import os
import socket
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from uvicorn import Config, Server

from mien.core.catalog import Catalog, copy_models
from mien.serving.api.app import create_app
from mien.serving.api.health import SHARED_METRICS
from mien.serving.api.logs import log_config
from mien.serving.processes.connections import HttpConnection, StreamConnection
from mien.serving.processes.listeners import Listen, claim_port, for_one_worker, for_several_workers
from mien.serving.processes.supervisor import supervise
from mien.serving.processes.tuning import settle_memory, tune_process
from mien.serving.settings import Settings, SettingsError, load_settings, misspelt_settings

_MAX_HEADER_BYTES = 65_536
_logger = logging.getLogger(__name__)


def run(host: str, port: int, workers: int) -> None:
    settings = load_settings()
    if workers > 1 and not settings.redis_url:
        raise SettingsError(
            "Several workers need MIEN_REDIS_URL: without Redis, each would know only its own sessions."
        )
    with claim_port(host, port) as listener:
        if workers == 1:
            serve = _prepare_worker(settings, partial(for_one_worker, listener))
            _announce(settings, listener)
            serve()
        else:
            _run_several(settings, listener, workers)


def _run_several(settings: Settings, listener: socket.socket, workers: int) -> None:
    # A damaged model is reported here, once and by its own path.
    Catalog(settings.model_dir)
    logging.config.dictConfig(log_config(settings.log_level))
    _announce(settings, listener)
    with tempfile.TemporaryDirectory(prefix="mien-") as scratch:
        os.environ[SHARED_METRICS], settings = scratch, settings.with_scratch(Path(scratch))
        if settings.model_dir:
            # A worker that is replaced must load what the others did, whatever has become of the folder.
            copy = copy_models(settings.model_dir, Path(scratch, "models"))
            settings = settings.model_copy(update={"model_dir": copy})
        prepare = partial(_prepare_worker, settings, for_several_workers(listener))
        # Left open, the port would take new connections during the drain that nobody will answer.
        supervise(prepare, workers, on_stop=listener.close)


def _prepare_worker(settings: Settings, listen: Listen) -> Callable[[], None]:
    logging.config.dictConfig(log_config(settings.log_level))
    tune_process()
    server, listeners = _DrainingServer(settings), listen()
    settle_memory()

    def serve() -> None:
        with suppress(KeyboardInterrupt):
            server.run(listeners)

    return serve


class _DrainingServer(Server):
    def __init__(self, settings: Settings) -> None:
        app = create_app(settings)
        self._worker = app.state.worker
        config = Config(
            app,
            workers=1,
            http=HttpConnection,
            h11_max_incomplete_event_size=_MAX_HEADER_BYTES,
            ws=StreamConnection,
            # The connection enforces the limit itself, so as to say what was wrong.
            ws_max_size=sys.maxsize,
            # Compressing pictures again would only cost time.
            ws_per_message_deflate=False,
            lifespan="on",
            log_config=None,
            access_log=False,
            server_header=False,
            # Longer than a proxy keeps an idle connection, so that it never reuses one just as it closes.
            timeout_keep_alive=75,
            # A little longer than the drain, so that work which is refused at its end can say so.
            timeout_graceful_shutdown=settings.drain_s + 2,
        )
        super().__init__(config)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._worker.begin_drain()
        await super().shutdown(sockets)


def _announce(settings: Settings, listener: socket.socket) -> None:
    host, port = listener.getsockname()[:2]
    address = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
    store = "Redis" if settings.redis_url else "this process"
    _logger.info("Serving http://%s%s/ with sessions in %s", address, settings.root_path, store)
    if not (settings.has_keys or ipaddress.ip_address(host).is_loopback):
        _logger.warning(
            "There are no MIEN_API_KEYS: any program that can reach this port can use the service."
        )
    for given, meant in misspelt_settings().items():
        _logger.warning("%s is not a setting, and is ignored. Did you mean %s?", given, meant)
