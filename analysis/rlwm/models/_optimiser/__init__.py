"""Finding the maximum of one session's likelihood, and the intervals around it."""
