"""A frame's way from pixels to a result. `observe` is heavy and keeps no state; `Sequence` is cheap."""
