"""Many experiments: planning, launching and storing them."""
