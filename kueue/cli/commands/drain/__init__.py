"""This package has the `drain` command, which empties quota for maintenance."""
