"""Posted forms as the domain's types."""
