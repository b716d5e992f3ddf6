"""What the commands share for writing: files, terminal text and plots."""
