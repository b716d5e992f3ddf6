"""Which recordings should be looked at before their results are believed, and why."""

from mien.study.recordings import Recording

LEAST_TRACKED = 0.9
MOST_FLAWED = 0.2
MOST_WITH_OTHERS = 0.1
"""Conventions for sorting a table, not measured limits of the model. The report states them."""


def doubts_about(recording: Recording) -> list[str]:
    tracking, worst = recording.tracking, worst_window(recording)
    if not tracking.found:
        return ["no face"]
    doubts = []
    if tracking.found < LEAST_TRACKED * tracking.frames:
        doubts.append("face often lost")
    elif worst is not None and worst < LEAST_TRACKED:
        doubts.append("face lost in a window")
    if tracking.flawed > MOST_FLAWED * tracking.found:
        doubts.append(max(tracking.flaws, key=tracking.flaws.__getitem__).replace("_", " "))
    if tracking.with_others > MOST_WITH_OTHERS * tracking.found:
        doubts.append("others in view")
    if recording.followed_a_picture:
        doubts.append("followed a picture")
    return doubts


def worst_window(recording: Recording) -> float | None:
    """Its tracked share."""
    return min((trial.series.tracked_share for trial in recording.trials if trial.is_window), default=None)


def most_doubtful_first(recording: Recording) -> tuple[bool, float]:
    """A key to sort by: whether it is beyond doubt, and its share of frames with a clear face."""
    tracking, worst = recording.tracking, worst_window(recording)
    clear = (tracking.found - tracking.flawed) / tracking.frames
    return not doubts_about(recording), clear if worst is None else min(clear, worst)
