"""Accuracy and steadiness through the served pipeline, beside the peers on the same images.

    python -m benchmarks.accuracy CKPLUS FER2013 LONDON CLIPS SPEECH

LONDON.csv, beside the folder, holds the columns face_id, face_gender and face_eth.

Settings were chosen on one half of each set, so each figure is also given for the other half alone.
"""
