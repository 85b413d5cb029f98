"""`kueue` and `kubectl kueue`: arguments in, tables out."""
