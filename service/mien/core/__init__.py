"""Recognition itself: arrays in, results out. Nothing here knows a socket or a clock."""
