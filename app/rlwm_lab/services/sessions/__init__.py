"""A session's course, from its beginning to its end."""
