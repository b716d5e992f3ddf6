"""What time adds: the filter, the baseline, episodes and the verdict."""
