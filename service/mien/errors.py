"""Everything that mien refuses, each with the `code` that clients see."""

import errno
from typing import Any, ClassVar


class MienError(Exception):
    """A refusal whose message says what to do about it."""

    code: ClassVar[str] = "error"

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuilt, (type(self), self.args, vars(self))


def _rebuilt(kind: type[MienError], arguments: tuple[object, ...], attributes: dict[str, Any]) -> MienError:
    """Pickle would call the class with its message, which not every error's `__init__` takes."""
    error = kind.__new__(kind, *arguments)
    vars(error).update(attributes)
    return error


class InvalidImageError(MienError):
    code = "invalid_image"


class InvalidVideoError(MienError):
    code = "invalid_video"


class InvalidRequestError(MienError):
    code = "invalid_request"


class TooLargeError(MienError):
    code = "too_large"


class RequestTimeoutError(MienError):
    code = "request_timeout"


class NoFaceError(MienError):
    code = "no_face"


class UnauthorizedError(MienError):
    code = "unauthorized"


class ForbiddenError(MienError):
    code = "forbidden"


class SessionNotFoundError(MienError):
    code = "session_not_found"


class JobNotFoundError(MienError):
    code = "job_not_found"


class NotRecordedError(MienError):
    code = "not_recorded"


class JobFailedError(MienError):
    """A job stopped the workers that took it, or lost its server."""

    code = "job_failed"


class ModelNotFoundError(MienError):
    code = "model_not_found"


class ModelChangedError(MienError):
    code = "model_changed"


class DamagedModelError(MienError):
    code = "damaged_model"


class WholeFrameNeededError(MienError):
    """The clients answer it by themselves."""

    code = "whole_frame_needed"


class OverloadedError(MienError):
    code = "overloaded"


class LaterFormatError(OverloadedError):
    """A later release wrote the data. In a rolling update another worker can read it, so clients retry."""


class StoreUnavailableError(MienError):
    code = "store_unavailable"


class UnreachableError(MienError):
    """Raised by the clients, never sent by a server."""

    code = "unreachable"


class OutOfOrderError(MienError):
    code = "out_of_order"

    def __init__(
        self, detail: str, last_seq: int | None = None, last_timestamp_ms: float | None = None
    ) -> None:
        super().__init__(detail)
        self.last_seq = last_seq
        self.last_timestamp_ms = last_timestamp_ms


def is_out_of_room(error: Exception) -> bool:
    """Whether a write failed on a full disk, a quota or a limit on a file's size."""
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def check_bytes(size: int, limit: int, what: str) -> None:
    if size > limit:
        raise too_many_bytes(limit, what)


def too_many_bytes(limit: int, what: str) -> TooLargeError:
    return TooLargeError(f"The {what} is over the limit of {limit:,} bytes. Send a smaller one.")
