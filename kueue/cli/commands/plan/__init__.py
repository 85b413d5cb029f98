"""This package has the `plan` command, which previews what applying some manifests would do."""
