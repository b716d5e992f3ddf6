"""Tells a lack of memory from a fault in a file."""

from contextlib import AbstractContextManager

import numpy as np

from mien.errors import MienError, OverloadedError

_HEADROOM = 2**26
"""More than the networks, or a new thread, ask for at once."""


class OutOfMemoryError(OverloadedError):
    def __init__(self) -> None:
        super().__init__("There is not enough free memory for this now. Try again later, or scale it down.")


def check_memory(needed_bytes: int = 0) -> None:
    """Call this when work has failed, before blaming its input.

    Decoders report a failed allocation as they report damage. Asking for the memory settles which it was,
    and costs nothing, because the pages are never touched.
    """
    try:
        np.empty(needed_bytes + _HEADROOM, np.uint8)
    except MemoryError:
        raise OutOfMemoryError from None


class _ReportingLackOfMemory(AbstractContextManager[None]):
    """OpenCV, onnxruntime and a thread that cannot start each have an error of their own for it."""

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if isinstance(error, MemoryError):
            raise OutOfMemoryError from None
        if isinstance(error, Exception) and not isinstance(error, MienError):
            check_memory()


reporting_lack_of_memory = _ReportingLackOfMemory()
