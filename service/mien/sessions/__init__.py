"""Session rules, and the stores that keep session records."""
