"""Analysing files on disk, for `mien analyze`."""
