"""Checks of all that a participant will depend on, for `rlwm doctor` and for Administration."""
