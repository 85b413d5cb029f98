"""This module generates docs/reference/routes.md from the visibility API's table of routes."""

from collections.abc import Iterator

from kueue.objects import Json
from kueue.visibility.route import Route
from kueue.visibility.routes import ROUTES
from tools.markdown import table
from tools.reply_schemas import schema_of

INTRODUCTION = """\
<!-- Generated from kueue/visibility/routes.py by `make generate`. Do not edit. -->
# Route reference

The routes of [the visibility API](../api.md#the-visibility-api). Each needs the verb `get`, or for a POST `create`,
on the resource in its heading, in the API group `visibility.kueue.x-k8s.io`. Each reply also has `kind`, `apiVersion`,
and the name from its path in `metadata`."""


def files() -> dict[str, str]:
    parts = [INTRODUCTION]
    for route in ROUTES:
        parts += _route(route)
    for kind, schema in {route.reply: schema_of(route.reply) for route in ROUTES}.items():
        parts += [f"## {kind}", schema["description"], table(("Field", "Type", "Meaning"), _fields(schema, ""))]
    return {"docs/reference/routes.md": "\n\n".join(parts) + "\n"}


def _route(route: Route) -> Iterator[str]:
    yield f"## {route.name}"
    yield f"{route.description} The reply is a [{route.reply}](#{route.reply.lower()})."
    yield "\n".join(
        ("```text", *(f"{route.method} {route.path(version)}" for version in reversed(route.versions)), "```")
    )
    if route.parameters:
        rows = [
            (f"`{each.name}`", f"{each.default:,}", f"{each.most:,}", each.description) for each in route.parameters
        ]
        yield table(("Parameter", "Default", "At most", "Meaning"), rows)


def _fields(schema: Json, prefix: str) -> Iterator[tuple[str, str, str]]:
    for name, field in schema.get("properties", {}).items():
        path = f"{prefix}{name}[]" if "items" in field else f"{prefix}{name}"
        yield f"`{path}`", field["type"], field["description"]
        yield from _fields(field.get("items", field), f"{path}.")
