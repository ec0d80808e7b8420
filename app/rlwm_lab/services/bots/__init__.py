"""Simulated participants that play whole sessions over the real protocol."""
