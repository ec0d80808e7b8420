"""The lab book: what happened in a study, when, and who did it."""
