"""Has heavy work stand aside while a live frame is being analysed."""

import os
import sys
import threading
from contextlib import suppress

from mien.core.runtime import before_each_network

_NICENESS = 10
"""Where cores are scarce, a heavy thread then gets about a tenth of what the event loop does."""
_LONGEST_WAIT_S = 0.02
"""Live frames that never let up slow heavy work down, but do not stop it."""


class LivePriority:
    """Held, on the event loop, for each live frame.

    A frame lets go of the interpreter's lock at every call into OpenCV or a network. Each time, a thread that
    is analysing a crowd would take it, and on a busy machine might be put to sleep while holding it.
    """

    def __init__(self) -> None:
        self._frames, self._is_clear = 0, threading.Event()
        self._is_clear.set()

    def __enter__(self) -> None:
        self._frames += 1
        self._is_clear.clear()

    def __exit__(self, *_: object) -> None:
        self._frames -= 1
        if not self._frames:
            self._is_clear.set()

    def yield_on_this_thread(self) -> None:
        # Elsewhere this would lower the whole process's priority.
        if sys.platform == "linux":
            with suppress(OSError):
                os.nice(_NICENESS)
        before_each_network(lambda: self._is_clear.is_set() or self._is_clear.wait(_LONGEST_WAIT_S))
