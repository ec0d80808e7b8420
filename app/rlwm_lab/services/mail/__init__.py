"""Mail to participants: what is due, what it says, and how it leaves."""
