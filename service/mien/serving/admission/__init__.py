"""How one worker shares its time and memory among callers."""
