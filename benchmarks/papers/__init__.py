"""Both papers' experiments, repeated on CK+."""
