"""This package has the web page of `kubectl kueue dashboard`, and the local server behind it."""
