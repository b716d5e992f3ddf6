"""Teaches the small tracker to give the key points that the landmark network would."""
