"""This module describes the visibility API in OpenAPI 2 and 3.

The manager serves the documents from a file, since building them from the pydantic models takes time and memory.
"""

import json

from kueue import __version__
from kueue.api.resources import VERSIONS, VISIBILITY_GROUP
from kueue.objects import Json
from kueue.visibility.route import Route
from kueue.visibility.routes import routes_in
from tools import reply_schemas

_GVK = "x-kubernetes-group-version-kind"
_INFO = {"title": "Kueue visibility API", "version": __version__}


def files() -> dict[str, str]:
    documents = {"v2": openapi_2(), "v3": {version: openapi_3(version) for version in VERSIONS}}
    return {"kueue/visibility/openapi.json": json.dumps(documents, indent=1) + "\n"}


def openapi_2() -> Json:
    paths: Json = {}
    definitions: Json = {}
    for version in VERSIONS:
        definitions |= _schemas(version)
        for route in routes_in(version):
            parameters = [{**where, **schema} for where, schema in _parameters(route)]
            if route.body:
                parameters.append(
                    {"name": "body", "in": "body", "required": True, "schema": reply_schemas.schema_of(route.body)}
                )
            response = {"schema": {"$ref": f"#/definitions/{_schema_name(route.reply, version)}"}}
            operation = _operation(route, version, parameters, response)
            paths[route.path(version)] = {route.method.lower(): {**operation, "produces": ["application/json"]}}
    return {"swagger": "2.0", "info": _INFO, "paths": paths, "definitions": definitions}


def openapi_3(version: str) -> Json:
    paths = {}
    for route in routes_in(version):
        parameters = [{**where, "schema": schema} for where, schema in _parameters(route)]
        reference = {"$ref": f"#/components/schemas/{_schema_name(route.reply, version)}"}
        response = {"content": {"application/json": {"schema": reference}}}
        operation = _operation(route, version, parameters, response)
        if route.body:
            operation["requestBody"] = {
                "required": True,
                "content": {"application/json": {"schema": reply_schemas.schema_of(route.body)}},
            }
        paths[route.path(version)] = {route.method.lower(): operation}
    return {"openapi": "3.0.0", "info": _INFO, "paths": paths, "components": {"schemas": _schemas(version)}}


def _operation(route: Route, version: str, parameters: list[Json], response: Json) -> Json:
    action = "create" if route.body else "read"
    return {
        "operationId": f"{action}KueueVisibility{version.title()}{route.parent.kind}{route.subresource.title()}",
        "description": route.description,
        "parameters": parameters,
        "responses": {"200": {"description": "OK", **response}},
        "x-kubernetes-action": route.method.lower(),
        _GVK: _kind(route.reply, version),
    }


def _parameters(route: Route) -> list[tuple[Json, Json]]:
    """Return each parameter as two parts, its name and location and then its schema, which OpenAPI 3 nests."""
    in_path = ("namespace", "name") if route.parent.namespaced else ("name",)
    return [
        *(({"name": name, "in": "path", "required": True}, {"type": "string"}) for name in in_path),
        *(
            (
                {"name": each.name, "in": "query", "description": each.description},
                {"type": "integer", "default": each.default},
            )
            for each in route.parameters
        ),
    ]


def _schemas(version: str) -> Json:
    return {
        _schema_name(reply, version): {**reply_schemas.schema_with_envelope(reply), _GVK: [_kind(reply, version)]}
        for reply in (route.reply for route in routes_in(version))
    }


def _schema_name(reply: str, version: str) -> str:
    return ".".join((*reversed(VISIBILITY_GROUP.split(".")), version, reply))


def _kind(reply: str, version: str) -> Json:
    return {"group": VISIBILITY_GROUP, "version": version, "kind": reply}
