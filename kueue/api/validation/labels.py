"""This module validates labels, annotations, selectors, taints and tolerations by Kubernetes' rules."""

import re
from collections.abc import Mapping

from kueue.api import syntax
from kueue.api.validation.field_errors import Errors, FieldError, not_among, shown
from kueue.objects import Json

MAX_ANNOTATION_BYTES = 256 * 1024

_SUBDOMAIN = re.compile(syntax.DNS_SUBDOMAIN)
_NAME = re.compile(syntax.LABEL_NAME)
_NAME_RULE = "at most 63 letters, digits, '-', '_' or '.', with a letter or digit at each end"
_TAKES_VALUES = {"In": True, "NotIn": True, "Exists": False, "DoesNotExist": False}


def is_subdomain(text: str) -> bool:
    return len(text) <= 253 and _SUBDOMAIN.fullmatch(text) is not None


def key_errors(key: str, path: str) -> Errors:
    prefix, slash, name = key.rpartition("/")
    if not _is_name(name) or (slash and not is_subdomain(prefix)):
        advice = f"use {_NAME_RULE}, after an optional prefix such as 'example.com/'"
        yield FieldError(path, f"{shown(key)} is not a valid name: {advice}")


def value_errors(value: str, path: str) -> Errors:
    if value and not _is_name(value):
        yield FieldError(path, f"{shown(value)} is not a valid label value: use {_NAME_RULE}")


def label_errors(labels: Mapping[str, str] | None, path: str) -> Errors:
    for key, value in (labels or {}).items():
        yield from key_errors(key, path)
        yield from value_errors(value, path)


def annotation_errors(annotations: Mapping[str, str] | None, path: str) -> Errors:
    size = 0
    for key, value in (annotations or {}).items():
        yield from key_errors(key.lower(), path)
        size += len(key.encode()) + len(value.encode())
    if size > MAX_ANNOTATION_BYTES:
        yield FieldError(path, f"they take {size} bytes, and the limit is {MAX_ANNOTATION_BYTES}")


def selector_errors(selector: Json, path: str) -> Errors:
    yield from label_errors(selector.get("matchLabels"), f"{path}.matchLabels")
    for index, expression in enumerate(selector.get("matchExpressions", ())):
        here = f"{path}.matchExpressions[{index}]"
        operator, values = expression["operator"], expression.get("values", ())
        yield from key_errors(expression["key"], f"{here}.key")
        if operator not in _TAKES_VALUES:
            yield not_among(f"{here}.operator", operator, "the operators", _TAKES_VALUES)
        elif _TAKES_VALUES[operator] != bool(values):
            yield FieldError(f"{here}.values", f"{operator} {'takes no values' if values else 'needs a value'}")
        for position, value in enumerate(values):
            yield from value_errors(value, f"{here}.values[{position}]")


def taint_errors(taints: list[Json], path: str) -> Errors:
    seen = set()
    for index, taint in enumerate(taints):
        yield from key_errors(taint["key"], f"{path}[{index}].key")
        yield from value_errors(taint.get("value", ""), f"{path}[{index}].value")
        if (identity := (taint["key"], taint["effect"])) in seen:
            yield FieldError(f"{path}[{index}]", f"{shown(taint['key'])} is listed twice with effect {taint['effect']}")
        seen.add(identity)


def toleration_errors(tolerations: list[Json], path: str) -> Errors:
    for index, toleration in enumerate(tolerations):
        if key := toleration.get("key"):
            yield from key_errors(key, f"{path}[{index}].key")


def _is_name(text: str) -> bool:
    return len(text) <= 63 and _NAME.fullmatch(text) is not None
