"""Work that fails in its worker. It stands alone so that the worker has little else to load."""

import os
import signal


def halve_or_crash(number, _):
    return number // 2 if number else os.kill(os.getpid(), signal.SIGKILL)


def fail(kind_and_arguments, _):
    kind, arguments = kind_and_arguments
    raise kind(*arguments)
