"""This package is what all controllers run on: the shared context, the informers and the writer."""
