"""This package has the `explain` command, which says why a job is not running."""
