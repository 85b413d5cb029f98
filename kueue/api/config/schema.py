"""This module generates the JSON schema of a v1beta2 configuration file, and lists its keys by path."""

from collections.abc import Iterator
from functools import cache
from typing import Any

from pydantic.json_schema import GenerateJsonSchema

from kueue.api.config.model import Configuration
from kueue.objects import Json

# `load` supplies these where the file does not.
_SUPPLIED = {"namespace", "managedJobsNamespaceSelector", "resourceNamespace"}


class _Untitled(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: object) -> bool:
        return False


def json_schema() -> Json:
    """Return the schema with every `$ref` inlined, so that it can be nested in another schema.

    It describes types and formats. It does not express every rule that `load` checks.
    """
    schema = Configuration.model_json_schema(schema_generator=_Untitled)
    definitions = schema.pop("$defs")

    def inlined(node: Any) -> Any:
        if isinstance(node, list):
            return [inlined(each) for each in node]
        if not isinstance(node, dict):
            return node
        if "$ref" in node:
            node = definitions[node["$ref"].rpartition("/")[2]] | node
        if "required" in node:
            node = node | {"required": [name for name in node["required"] if name not in _SUPPLIED]}
        return {name: inlined(value) for name, value in node.items() if name != "$ref"}

    described: Json = inlined(schema) | {"description": "The manager's configuration."}
    return described


@cache
def by_path() -> dict[str, Json]:
    """Return the schema of each key by its path, in which `[]` stands for any item of a list."""
    return dict(_walk(json_schema(), ""))


def _walk(block: Json, prefix: str) -> Iterator[tuple[str, Json]]:
    for name, described in block.get("properties", {}).items():
        schema = described.get("anyOf", [{}])[0] | described  # The other alternative is null.
        yield f"{prefix}{name}", schema | {"isRequired": name in block.get("required", ())}
        yield from _walk(schema, f"{prefix}{name}.")
        yield from _walk(schema.get("items", {}), f"{prefix}{name}[].")
