"""The names of the seven expressions."""

NEUTRAL = "neutral"
LABELS = (NEUTRAL, "anger", "disgust", "fear", "joy", "sadness", "surprise")
