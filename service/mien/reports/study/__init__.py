"""From frame results to a study's tables and report, by participant, condition and time window."""
