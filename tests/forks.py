"""Servers that are forked from a process which has imported mien, and so start in a fifth of the time."""

import contextlib
import multiprocessing
import os
import signal
import subprocess
import threading
import time

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(["tests.preloaded"])
_LOCK = threading.Lock()
"""An exit status can be read only once, and each start reads those of all the others."""


class Fork:
    """Stands in for the `Popen` of a Python command."""

    def __init__(self, command, folder, environment, log):
        self.args = command
        self._process = _CONTEXT.Process(
            target=_run, args=(command[1:], folder, environment, log), daemon=True
        )
        with _LOCK:
            self._process.start()
        self.pid = self._process.pid

    def poll(self):
        with _LOCK:
            return self._process.exitcode

    def wait(self, timeout=None):
        began = time.monotonic()
        while (status := self.poll()) is None:
            if timeout and time.monotonic() > began + timeout:
                raise subprocess.TimeoutExpired(self.args, timeout)
            time.sleep(0.02)
        return status

    def send_signal(self, number):
        if self.poll() is None:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def _run(*arguments):
    # Imported here, so that the tests' own process is spared it.
    from tests.preloaded import run_python

    run_python(*arguments)
