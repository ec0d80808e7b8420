"""Durable work for the worker."""
