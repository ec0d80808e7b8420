"""Telling staff, by mail or through Apprise, of what cannot wait for their next login."""
