"""Helpers that know nothing of the task: wording, reading settings, writing files and figures."""
