"""A study's whole set-up as one file, without people, data or secrets."""
