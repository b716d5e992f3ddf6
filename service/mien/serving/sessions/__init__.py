"""A session is a sequence that is kept in a store between frames."""
