"""Algorithm 1 on a table of past designs."""
