"""The documents by which the API describes itself: discovery, and OpenAPI 2 and 3."""

from kueue import __version__
from kueue.api.resources import STORED_VERSION, VERSIONS, VISIBILITY_GROUP
from kueue.objects import Json
from kueue.visibility.route import Reply, Route
from kueue.visibility.routes import ROUTES
from kueue.visibility.schema import record, text

_GVK = "x-kubernetes-group-version-kind"
_INFO = {"title": "Kueue visibility API", "version": __version__}


def documents() -> dict[str, Json]:
    """By path."""
    versions = {version: {"groupVersion": f"{VISIBILITY_GROUP}/{version}", "version": version} for version in VERSIONS}
    group = {
        "name": VISIBILITY_GROUP,
        "versions": [*versions.values()][::-1],
        "preferredVersion": versions[STORED_VERSION],
    }
    roots = {version: f"apis/{VISIBILITY_GROUP}/{version}" for version in VERSIONS}
    return {
        "/apis": {"kind": "APIGroupList", "apiVersion": "v1", "groups": [group]},
        f"/apis/{VISIBILITY_GROUP}": {"kind": "APIGroup", "apiVersion": "v1", **group},
        **{f"/{root}": _resource_list(version) for version, root in roots.items()},
        "/openapi/v2": _openapi_2(),
        "/openapi/v3": {"paths": {root: {"serverRelativeURL": f"/openapi/v3/{root}"} for root in roots.values()}},
        **{f"/openapi/v3/{root}": _openapi_3(version) for version, root in roots.items()},
    }


def _routes(version: str) -> list[Route]:
    return [route for route in ROUTES if version in route.versions]


def _resource_list(version: str) -> Json:
    resources: dict[str, tuple[str, bool, str, list[str]]] = {}
    for route in _routes(version):
        parent = route.parent
        # A parent has no verbs, so the garbage collector and the namespace controller leave it alone.
        resources[parent.plural] = (parent.kind.lower(), parent.namespaced, parent.kind, [])
        resources[route.name] = ("", parent.namespaced, route.reply.kind, [route.verb])
    return {
        "kind": "APIResourceList",
        "apiVersion": "v1",
        "groupVersion": f"{VISIBILITY_GROUP}/{version}",
        "resources": [
            {"name": name, "singularName": singular, "namespaced": namespaced, "kind": kind, "verbs": verbs}
            for name, (singular, namespaced, kind, verbs) in resources.items()
        ],
    }


def _openapi_2() -> Json:
    paths: Json = {}
    definitions: Json = {}
    for version in VERSIONS:
        definitions |= _schemas(version)
        for route in _routes(version):
            parameters = [{**where, **schema} for where, schema in _parameters(route)]
            if route.body:
                parameters.append({"name": "body", "in": "body", "required": True, "schema": route.body})
            response = {"schema": {"$ref": f"#/definitions/{_schema_name(route.reply, version)}"}}
            operation = _operation(route, version, parameters, response)
            paths[route.path(version)] = {route.method.lower(): {**operation, "produces": ["application/json"]}}
    return {"swagger": "2.0", "info": _INFO, "paths": paths, "definitions": definitions}


def _openapi_3(version: str) -> Json:
    paths = {}
    for route in _routes(version):
        parameters = [{**where, "schema": schema} for where, schema in _parameters(route)]
        reference = {"$ref": f"#/components/schemas/{_schema_name(route.reply, version)}"}
        response = {"content": {"application/json": {"schema": reference}}}
        operation = _operation(route, version, parameters, response)
        if route.body:
            operation["requestBody"] = {"required": True, "content": {"application/json": {"schema": route.body}}}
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
    """Each one's place, and its schema."""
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
    subject = {"name": text("Its name."), "namespace": text("Its namespace, if it has one.")}
    envelope = {
        "kind": text("The reply's kind."),
        "apiVersion": text("The reply's group and version."),
        "metadata": record("The object that was asked about.", subject, optional=("namespace",)),
    }
    return {
        _schema_name(reply, version): {
            **reply.schema,
            "properties": envelope | reply.schema["properties"],
            _GVK: [_kind(reply, version)],
        }
        for reply in (route.reply for route in _routes(version))
    }


def _schema_name(reply: Reply, version: str) -> str:
    return ".".join((*reversed(VISIBILITY_GROUP.split(".")), version, reply.kind))


def _kind(reply: Reply, version: str) -> Json:
    return {"group": VISIBILITY_GROUP, "version": version, "kind": reply.kind}
