"""Trains the expression network of the `default` model; see README.md in this folder."""
