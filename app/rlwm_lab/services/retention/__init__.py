"""Deleting a study's names, or all of it, a set time after its last session."""
