"""This module parses the bytes of a configuration file into plain values, and reports errors by key path."""

from typing import Any

from kueue import documents
from kueue.api.config.problems import ConfigError, Problem, path_of

MAX_BYTES = 1 << 20  # A ConfigMap can hold no more.
MAX_VALUES = 10_000


def read(data: bytes) -> tuple[dict[str, Any], list[Problem]]:
    """Return the file's top-level mapping, and the errors that did not stop the parser."""
    try:
        document = documents.read_one(data, documents.DocumentLimits(MAX_BYTES, MAX_VALUES))
    except documents.DocumentError as error:
        raise ConfigError([Problem("", str(error))]) from None
    if not isinstance(document.value, dict):
        raise ConfigError([Problem("", "the file must hold a mapping that starts with apiVersion and kind")])
    return document.value, problems_of(document)


def problems_of(document: documents.Document) -> list[Problem]:
    return [Problem(path_of(*steps), message) for steps, message in document.faults]
