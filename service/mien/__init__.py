"""Facial expression recognition in video."""
