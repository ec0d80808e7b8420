"""Practice for experimenters, on bots that act out incidents, in a study of its own."""
