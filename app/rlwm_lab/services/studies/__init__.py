"""Studies, their procedure and their participants."""
