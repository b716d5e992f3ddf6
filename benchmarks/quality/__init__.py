"""How well `covered` and `dark` are flagged, on people that the network was not trained on.

python -m benchmarks.quality CK+_FOLDER LONDON_FOLDER LONDON_CSV SPEECH_FOLDER CLIPS_FOLDER
"""
