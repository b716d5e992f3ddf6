"""Readers of labelled faces, one for each layout."""
