"""One open link for a study, for Prolific or SONA."""
