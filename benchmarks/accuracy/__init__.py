"""Accuracy and steadiness through the served pipeline, beside the peers on the same images.

    python -m benchmarks.accuracy CKPLUS FER2013 LONDON CLIPS

Settings were chosen on one half of each set, so each figure is also given for the other half alone.
"""
