"""How well the action levels agree with FACS coders and with the teacher, and how steady they are.

python -m benchmarks.actions CK+_FOLDER LONDON_FOLDER SPEECH_FOLDER FACE_LANDMARKER_TASK [--openface CSV]
"""
