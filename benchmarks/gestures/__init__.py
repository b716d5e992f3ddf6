"""Measures gestures and the steadiness of action levels, through sessions. It prints Markdown tables.

    python -m benchmarks.gestures CKPLUS LONDON SPEECH face_landmarker.task

The first run needs `mediapipe`, whose blinks it then keeps in `--cache`.
"""
