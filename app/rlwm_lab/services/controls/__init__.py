"""What an experimenter can do to a session."""
