"""This package has the `list` command and its subcommands."""
