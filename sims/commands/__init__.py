"""One module for each subcommand, with a `main(argv) -> int`."""
