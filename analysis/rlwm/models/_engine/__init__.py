"""The compiled likelihood of every model, and the arrays that it reads."""
