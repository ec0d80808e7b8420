"""The rules, a folder for each feature. They take a transaction and never commit."""
