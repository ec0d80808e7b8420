"""The live board and the view of one session."""
