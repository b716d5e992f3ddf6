"""`mien watch`: cameras in, events out. `run.py` puts the parts together, and `watcher.py` is the loop."""
