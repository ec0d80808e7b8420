"""The parts from which a design and a session's plan are made."""
