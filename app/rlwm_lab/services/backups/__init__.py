"""Backups: one file that restores into either database."""
