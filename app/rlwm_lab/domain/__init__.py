"""Plain types that know no database."""
