"""Bytes to upright grey frames with timestamps."""
