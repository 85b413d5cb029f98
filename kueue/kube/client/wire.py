"""This module encodes and decodes the JSON that goes to and from the API server.

The server stores objects nested 10,000 deep, but orjson reads 1,024 levels and writes 255. So that one such object
cannot stop a whole list, whatever lies below MAX_DEPTH in it is read as null.
"""

import contextlib
import re
from typing import Any

import orjson

MAX_DEPTH = 200
_LONGEST_LIST_METADATA = 2048
_TOKEN = re.compile(rb'"(?:[^"\\]++|\\.)*+"|[\[\]{}]')
# YAML refuses these raw (DEL, C1 controls, U+FFFE, U+FFFF), or folds them as line breaks (U+2028, U+2029).
_NOT_YAML = re.compile(rb"\x7f|\xc2[\x80-\x9f]|\xe2\x80[\xa8\xa9]|\xef\xbf[\xbe\xbf]")


def decode(document: bytes) -> Any:
    try:
        return orjson.loads(document)
    except orjson.JSONDecodeError:
        return orjson.loads(_cut_document(document))


def list_metadata(document: bytes) -> Any:
    """Return a list's metadata without parsing its items, or None if it cannot be found that way.

    The metadata comes before the items in a list of a built-in kind, and last in other lists.
    """
    head, tail = document[:_LONGEST_LIST_METADATA], document[-_LONGEST_LIST_METADATA:]
    for part in (head.partition(b',"items":')[0] + b"}", b'{"metadata":' + tail.rpartition(b',"metadata":')[2]):
        with contextlib.suppress(orjson.JSONDecodeError, KeyError, TypeError):
            return orjson.loads(part)["metadata"]
    return None


def encode_cut(value: Any) -> bytes:
    """Encode an object, cutting off what is nested too deeply. Use this for our own copy, and never for a write."""
    try:
        return orjson.dumps(value)
    except orjson.JSONEncodeError:
        return orjson.dumps(_cut_value(value, MAX_DEPTH))


def encode_for_apply(value: Any) -> bytes:
    """The server reads an apply body as YAML, which is stricter than JSON about raw characters."""
    document = orjson.dumps(value)
    if document.isascii() and b"\x7f" not in document:
        return document
    return _NOT_YAML.sub(lambda match: b"\\u%04x" % ord(match[0].decode()), document)


def _cut_document(document: bytes) -> bytes:
    kept, resume, depth = [], 0, 0
    for token in _TOKEN.finditer(document):
        if token[0] in b"[{":
            depth += 1
            if depth == MAX_DEPTH + 1:
                kept += [document[resume : token.start()], b"null"]
        elif token[0] in b"]}":
            if depth == MAX_DEPTH + 1:
                resume = token.end()
            depth -= 1
    return b"".join([*kept, document[resume:]])


def _cut_value(value: Any, levels: int) -> Any:
    if isinstance(value, dict):
        return {name: _cut_value(item, levels - 1) for name, item in value.items()} if levels else None
    if isinstance(value, list):
        return [_cut_value(item, levels - 1) for item in value] if levels else None
    return value
