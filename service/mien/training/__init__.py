"""Fitting and evaluating models. Needs the `train` extra."""
