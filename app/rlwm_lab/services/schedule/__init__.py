"""Participants and their appointments."""
