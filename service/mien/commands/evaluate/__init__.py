"""Scores and reports for `mien evaluate`."""
