"""The `mien` command, called in the test's own process or started to be signalled."""

import contextlib
import os
import signal
import subprocess
import sys

from mien.commands import app
from tests.processes import clean_environment


def call_mien(*arguments):
    """Saves the second that a start takes. Returns the exit status, and raises a refusal."""
    return app(list(map(str, arguments)), standalone_mode=False) or 0


@contextlib.contextmanager
def mien_in_a_terminal(*arguments, environment, cwd=None):
    """A process group of its own that heeds Ctrl-C, and that is killed if the test fails to end it."""
    with subprocess.Popen(
        [sys.executable, "-m", "mien", *map(str, arguments)],
        cwd=cwd,
        env=clean_environment() | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as command:
        try:
            yield command
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(command.pid, signal.SIGKILL)
