"""Trial files from other software, brought into a study."""
