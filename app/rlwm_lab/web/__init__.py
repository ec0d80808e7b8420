"""HTTP and sockets. A route reads the request, calls a rule and answers."""
