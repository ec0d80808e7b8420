"""Alerts: what needs a person. They merge by kind, and none excludes anyone."""
