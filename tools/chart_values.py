"""This module generates the chart's values schema and its README from the comments in values.yaml."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple, cast

import yaml

from kueue.api.config import json_schema
from kueue.objects import Json
from tools.chart_rules import without
from tools.markdown import table

_COMMENT = re.compile(r"-- (?P<description>.*?)(?: @schema (?P<schema>.*))?")
_TYPES = {bool: "boolean", int: "integer", str: "string", list: "array", dict: "object"}
_TIMINGS = ("initialDelaySeconds", "periodSeconds", "timeoutSeconds", "failureThreshold", "successThreshold")
_PORT = {"type": "integer", "minimum": 1, "maximum": 65535}

_README = """\
# The kueue chart

<!-- Written by `make generate` from values.yaml. -->

Installs Kueue for Python, an independent implementation of Kueue's API, with Helm 3 or 4 on Kubernetes 1.30 or later.
It takes the values of Kueue's chart, and refuses a key that it does not know.
[Install](../../docs/install.md) covers the image, upgrades and removal.

"""


class Value(NamedTuple):
    path: tuple[str, ...]
    default: Any
    description: str
    schema: Json


def read(text: str) -> list[Value]:
    root = cast(yaml.Node, yaml.compose(text))
    return list(_values(root, yaml.safe_load(text), text.splitlines(), ()))


def schema(values: list[Value]) -> Json:
    # A dependency gets `global` from Helm, and `enabled` from a parent that has `condition: kueue.enabled`. The second
    # has no default in values.yaml, because a condition that is set would override the parent's tags.
    root = _closed({"global": {"type": "object"}, "enabled": {"type": "boolean"}})
    for value in values:
        parent = root
        for name in value.path[:-1]:
            parent = parent["properties"].setdefault(name, _closed({}))
        implied = {"description": value.description, "type": _TYPES[type(value.default)]}
        parent["properties"][value.path[-1]] = implied | value.schema
    root["properties"]["managerConfig"]["properties"]["config"] |= _configuration()
    return {"$schema": "http://json-schema.org/draft-07/schema#", **root, "definitions": _definitions()}


def readme(values: list[Value]) -> str:
    rows = ((f"`{'.'.join(value.path)}`", f"`{json.dumps(value.default)}`", value.description) for value in values)
    return _README + table(("Value", "Default", "Meaning"), rows) + "\n"


def _values(node: yaml.Node, defaults: Json, lines: list[str], parent: tuple[str, ...]) -> Iterator[Value]:
    for key, child in node.value:
        path, default = (*parent, key.value), defaults[key.value]
        if comment := _COMMENT.fullmatch(_comment_above(lines, key.start_mark.line)):
            yield Value(path, default, comment["description"], yaml.safe_load(comment["schema"] or "{}"))
        elif isinstance(default, dict) and default:
            yield from _values(child, default, lines, path)
        else:
            raise ValueError(f"values.yaml: {'.'.join(path)} needs a comment that starts with `--`")


def _comment_above(lines: list[str], line: int) -> str:
    first = line
    while first and lines[first - 1].lstrip().startswith("#"):
        first -= 1
    return " ".join(text.strip().removeprefix("#").strip() for text in lines[first:line])


def _closed(properties: Json) -> Json:
    return {"type": "object", "additionalProperties": False, "properties": properties}


def _configuration() -> Json:
    """Return the manager's schema, without requiring `apiVersion` and `kind`, which the chart supplies.

    The templates check the formats of values, after they have merged every source of the configuration.
    """
    return _closed(without(json_schema(), "x-format")["properties"])


def _definitions() -> Json:
    service_port = {
        "name": {"type": "string"},
        "port": _PORT,
        "nodePort": _PORT,
        "targetPort": {"type": ["integer", "string"]},
        "protocol": {"enum": ["TCP"]},
        "appProtocol": {"type": "string"},
    }
    return {
        "servicePort": _closed(service_port) | {"required": ["port"]},
        "probeTiming": _closed({name: {"type": "integer", "minimum": 0} for name in _TIMINGS}),
    }
