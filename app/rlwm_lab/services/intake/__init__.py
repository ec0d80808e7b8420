"""A participant's connection, and the taking of their records."""
