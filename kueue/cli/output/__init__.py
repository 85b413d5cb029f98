"""This package turns what a command has read into tables, documents and pages. It never calls the cluster."""
