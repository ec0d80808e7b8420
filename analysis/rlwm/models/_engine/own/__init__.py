"""Runs a lab's own loop over trials in place of the recurrence."""
