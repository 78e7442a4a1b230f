"""Work on files that needs no broker: the daemon's learning, and checks before it starts."""
