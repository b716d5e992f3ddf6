import signal
import subprocess
import sys

import pytest

from mien.commands.interrupts import uninterrupted

COMMAND = """
import signal, sys
from mien import commands as cli
from mien.commands.workers import Workers

@cli.app.command()
def trial():
{}

sys.argv[1:] = ["trial"]
cli.main()
"""
SWALLOWED = """
    def swallow(item, progress):
        try:
            signal.raise_signal({})
        except BaseException:
            return "a result that may have been cut short"

    print(list(Workers(0).map(swallow, [1])))
"""
FAILS_TO_CLEAN_UP = """
    try:
        signal.raise_signal({})
    finally:
        raise RuntimeError("cannot join thread before it is started")
"""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("library", [SWALLOWED, FAILS_TO_CLEAN_UP], ids=["swallowed", "fails to clean up"])
def test_a_command_stops_quietly_whatever_a_library_does_with_the_signal(library, number):
    script = COMMAND.format(library.format(int(number)))
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert (run.returncode, run.stdout, run.stderr) == (128 + number, "", "")


def test_a_signal_waits_for_the_end_of_an_uninterrupted_block():
    steps = []
    with pytest.raises(KeyboardInterrupt), uninterrupted():
        signal.raise_signal(signal.SIGINT)
        steps.append("finished")
    assert steps == ["finished"]
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
