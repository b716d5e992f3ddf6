"""Work that kills its worker. It stands alone so that the worker has nothing else to load."""

import os
import signal


def halve_or_crash(number, _):
    return number // 2 if number else os.kill(os.getpid(), signal.SIGKILL)
