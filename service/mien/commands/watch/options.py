"""What a caller of `mien watch` chooses."""

from typing import Annotated, Any

from pydantic import Field

from mien.core.options import SessionChoices


class WatchChoices(SessionChoices):
    sample_fps: Annotated[float, Field(ge=0.1, le=1000)] | None = Field(
        default=None, description="Analyse at most this many frames a second from each source."
    )
    timeout_s: float = Field(
        default=5, ge=0.1, le=3600, description="A source that sends no frame for this long is lost."
    )
    stuck_after_s: float = Field(
        default=30, ge=0, description="A source that repeats one picture for this long is lost; 0 for never."
    )
    webhook_queue: int = Field(default=10_000, ge=1, description="How many events may wait for the webhook.")

    def for_session(self) -> dict[str, Any]:
        return self.model_dump(mode="json", include=set(SessionChoices.model_fields), exclude_unset=True)
