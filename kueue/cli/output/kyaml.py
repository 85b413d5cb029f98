"""This module writes KYAML, Kubernetes' subset of YAML, which uses braces and brackets and quotes every string."""

import json
import re

from kueue.objects import Json

_BARE_KEY = re.compile(r"(?!(?:y|n|yes|no|on|off|true|false|null)$)[a-z_](?:[-\w./]*\w)?", re.ASCII | re.IGNORECASE)
_INDENT = "  "


def to_kyaml(document: Json) -> str:
    return f"---\n{_value(document, '')}\n"


def _value(value: object, margin: str) -> str:
    inner = margin + _INDENT
    if isinstance(value, str):
        return _quoted(value)
    if isinstance(value, dict) and value:
        lines = (f"{inner}{_key(key)}: {_value(each, inner)},\n" for key, each in value.items())
        return "{\n" + "".join(lines) + margin + "}"
    if isinstance(value, list):
        if all(isinstance(each, dict | list) for each in value):
            return "[" + ", ".join(_value(each, margin) for each in value) + "]"
        return "[\n" + "".join(f"{inner}{_value(each, inner)},\n" for each in value) + margin + "]"
    return json.dumps(value)


def _key(key: str) -> str:
    return key if _BARE_KEY.fullmatch(key) else _quoted(key)


def _quoted(text: str) -> str:
    """JSON's escapes are YAML's too, but YAML needs more of them, and has no surrogate pairs."""
    quoted = json.dumps(text, ensure_ascii=False)
    if quoted.isprintable():
        return quoted
    return "".join(each if each.isprintable() else each.encode("unicode_escape").decode() for each in quoted)
