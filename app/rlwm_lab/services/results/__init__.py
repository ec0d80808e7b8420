"""Fits of sessions, group results, and the decisions of a PI that they follow."""
