"""What `mien serve` imports, loaded once by the process that the tests' servers are forked from."""

import gc
import importlib
import os
import runpy
import sys
import tempfile

# As the `mien` command sets them. They count only as the libraries load.
os.environ.update(OPENBLAS_NUM_THREADS="1", OPENCV_FOR_THREADS_NUM="1")
gc.disable()
for module in ("mien.commands", "mien.serving.processes.run", "mien.media.video", "docket", "uvloop"):
    importlib.import_module(module)
gc.freeze()
gc.enable()


def run_python(arguments, folder, environment, log):
    """Does what `python -m MODULE ...` or `python -c CODE ...` would."""
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    tempfile.tempdir = None
    with log.open("ab") as file:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(file.fileno(), stream.fileno())
    flag, program, *rest = arguments
    sys.argv = [flag, *rest]
    if flag == "-m":
        runpy.run_module(program, run_name="__main__")
    else:
        exec(program, {"__name__": "__main__"})
