"""Puts the web application and the worker together, from explicit lists."""
