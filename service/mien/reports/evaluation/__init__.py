"""The scores of `mien evaluate`, and its report."""
