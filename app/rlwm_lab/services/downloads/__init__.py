"""Data leaving the server: downloads, `rlwm export` and the HTTP API."""
