"""From labelled faces to a model."""
