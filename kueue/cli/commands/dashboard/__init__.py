"""This package has the `dashboard` command, and the views that supply its page with data."""
