"""CPU time of each way into mien, beside the peers, in one run.

    python -m benchmarks.speed CLIPS_FOLDER

The folder holds 640×480 videos of one moving person. Linux only: CPU time is read from /proc.
"""
