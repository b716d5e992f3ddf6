"""Runs a watcher for each source until all have ended or the command is stopped."""

import os
import threading
import time
from dataclasses import dataclass

from mien.client.webhooks import Receiver
from mien.commands.watch.certificates import trusted_file
from mien.commands.watch.engines import NewSession, in_process, on_server
from mien.commands.watch.local import wait_for_permission
from mien.commands.watch.options import WatchChoices
from mien.commands.watch.output import Output, warn
from mien.commands.watch.sources import parse_sources
from mien.commands.watch.watcher import Watcher
from mien.commands.watch.webhook import Webhook

_LOOK_EVERY_S = 0.1
# Together within the ten seconds that Docker allows after SIGTERM.
_STOPPING_S, _WEBHOOK_WHEN_STOPPED_S, _LAST_LINES_S = 3, 5, 1
_WEBHOOK_AT_THE_END_S = 30


@dataclass(kw_only=True)
class WatchRequest:
    sources: list[str]
    options: WatchChoices
    model: str
    server: str | None
    webhook: str | None
    json: bool


def run(request: WatchRequest) -> bool:
    """Whether all went well: every source could be watched, and every event was printed and posted."""
    sources, options = parse_sources(request.sources), request.options
    # A file of certificates that cannot be used is refused before any camera is opened.
    trusted_file()
    receiver = Receiver(request.webhook, _secret("MIEN_WEBHOOK_SECRET")) if request.webhook else None
    new_session = _engine(request)
    webhook = Webhook(receiver, options.webhook_queue) if receiver else None
    output = Output(webhook.send if webhook else None, as_json=request.json)
    watchers = [Watcher(source, options, new_session, output.emit) for source in sources]
    threads = [_Thread(watcher) for watcher in watchers]
    patience_s = _WEBHOOK_WHEN_STOPPED_S
    try:
        try:
            _start(threads)
            warn(f"Watching {', '.join(source.name for source in sources)}. Ctrl-C stops.")
            while any(thread.is_worth_waiting_for for thread in threads) and not _must_stop(threads, output):
                time.sleep(_LOOK_EVERY_S)
            while output.is_behind and not _must_stop(threads, output):
                time.sleep(_LOOK_EVERY_S)
            patience_s = _WEBHOOK_AT_THE_END_S
        except KeyboardInterrupt:
            pass
        output.stop_waiting()
        _stop(threads)
    finally:
        output.stop_waiting()
        for watcher in watchers:
            watcher.reporter.close()
        if webhook:
            webhook.finish(patience_s)
    faults = [f"Cannot watch {each.source.name}: {each.fatal_fault}" for each in watchers if each.fatal_fault]
    if unprinted := output.finish(_LAST_LINES_S):
        faults.append(unprinted)
    for fault in faults:
        warn(fault)
    if crash := next((thread.crash for thread in threads if thread.crash), None):
        raise crash
    return not (faults or (webhook and webhook.has_lost_events))


class _Thread(threading.Thread):
    def __init__(self, watcher: Watcher) -> None:
        super().__init__(name="mien-watcher", daemon=True)
        self.watcher = watcher
        self.crash: Exception | None = None

    @property
    def is_worth_waiting_for(self) -> bool:
        return self.is_alive() and (self.watcher.is_recording or not self.watcher.fatal_fault)

    def run(self) -> None:
        try:
            self.watcher.run()
        # It ends the command, which a supervisor can restart. One camera would go unwatched in silence.
        except Exception as error:
            self.crash = error


def _must_stop(threads: list[_Thread], output: Output) -> bool:
    return output.is_closed or any(thread.crash for thread in threads)


def _start(threads: list[_Thread]) -> None:
    """Webcams come last, since they may wait for the user."""
    for thread in sorted(threads, key=lambda thread: thread.watcher.source.kind == "webcam"):
        if (source := thread.watcher.source).kind == "webcam":
            wait_for_permission(int(source.address))
        thread.start()


def _stop(threads: list[_Thread]) -> None:
    for thread in threads:
        thread.watcher.stop()
    deadline_s = time.monotonic() + _STOPPING_S
    for thread in filter(_Thread.is_alive, threads):
        thread.join(deadline_s - time.monotonic())


def _engine(request: WatchRequest) -> NewSession:
    options = request.options.for_session()
    if request.server:
        return on_server(request.server, _secret("MIEN_API_KEY"), request.model, options)
    return in_process(request.model, options)


def _secret(variable: str) -> str:
    return os.environ.get(variable, "").strip()
