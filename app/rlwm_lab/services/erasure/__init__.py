"""Erasing a person or a study for good."""
