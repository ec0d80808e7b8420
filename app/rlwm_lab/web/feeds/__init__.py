"""The sockets that keep staff's pages up to date."""
