"""Gestures: what defines one, how it is recognised over time, and how one is taught."""
