"""The local web page of `kubectl kueue dashboard`."""
