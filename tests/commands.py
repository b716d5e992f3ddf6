"""The `mien` command: called in the test's own process, forked, or started to be signalled."""

import contextlib
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from mien.commands import app
from tests.forks import Fork
from tests.processes import PATIENCE_S, Server, clean_environment


def call_mien(*arguments):
    """Saves the second that a start takes. Returns the exit status, and raises a refusal."""
    return app(list(map(str, arguments)), standalone_mode=False) or 0


def start_mien(arguments, *, cwd, environment, stdout, stderr, program=None):
    """A process that appends to these files. It is forked if servers are, and then can have no workers."""
    arguments = list(map(str, arguments))
    for file in (stdout, stderr):
        file.open("ab").close()
    if Server.is_forked and not program:
        redirection = f"import os; os.dup2(os.open({str(stdout)!r}, os.O_WRONLY | os.O_APPEND), 1)"
        code = f"{redirection}; from mien.commands import main; main()"
        return Fork([sys.executable, "-c", code, *arguments], cwd, environment, stderr)
    with stdout.open("ab") as out, stderr.open("ab") as err:
        command = [*(program or (sys.executable, "-m", "mien")), *arguments]
        return subprocess.Popen(command, cwd=cwd, env=environment, stdout=out, stderr=err)


def fork_mien(*arguments, cwd=None, **settings):
    """As `run_mien`, for less, where the command starts no workers."""
    with tempfile.TemporaryDirectory() as folder:
        streams = {name: Path(folder, name) for name in ("stdout", "stderr")}
        process = start_mien(
            arguments, cwd=cwd or folder, environment=clean_environment(**settings), **streams
        )
        try:
            status = process.wait(PATIENCE_S)
        finally:
            process.kill()
        return subprocess.CompletedProcess(
            arguments, status, *(path.read_text() for path in streams.values())
        )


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
