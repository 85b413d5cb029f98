"""This module lists the documents by which the API describes itself: discovery, and OpenAPI 2 and 3."""

from collections.abc import Callable
from functools import partial
from importlib.resources import files

import orjson

from kueue.api.resources import STORED_VERSION, VERSIONS, VISIBILITY_GROUP
from kueue.objects import Json
from kueue.visibility.routes import routes_in


def documents() -> dict[str, Callable[[], Json]]:
    """Return the function that builds each document, by the document's path."""
    versions = {version: {"groupVersion": f"{VISIBILITY_GROUP}/{version}", "version": version} for version in VERSIONS}
    group = {
        "name": VISIBILITY_GROUP,
        "versions": [*versions.values()][::-1],
        "preferredVersion": versions[STORED_VERSION],
    }
    roots = {version: f"apis/{VISIBILITY_GROUP}/{version}" for version in VERSIONS}
    return {
        "/apis": lambda: {"kind": "APIGroupList", "apiVersion": "v1", "groups": [group]},
        f"/apis/{VISIBILITY_GROUP}": lambda: {"kind": "APIGroup", "apiVersion": "v1", **group},
        **{f"/{root}": partial(_resource_list, version) for version, root in roots.items()},
        "/openapi/v2": partial(_openapi, None),
        "/openapi/v3": lambda: {
            "paths": {root: {"serverRelativeURL": f"/openapi/v3/{root}"} for root in roots.values()}
        },
        **{f"/openapi/v3/{root}": partial(_openapi, version) for version, root in roots.items()},
    }


def _openapi(version: str | None) -> Json:
    """Return OpenAPI 3 for one version of the API, or OpenAPI 2 for them all."""
    documents = orjson.loads(files(__package__).joinpath("openapi.json").read_bytes())  # `make generate` writes it.
    document: Json = documents["v3"][version] if version else documents["v2"]
    return document


def _resource_list(version: str) -> Json:
    resources: dict[str, Json] = {}
    for route in routes_in(version):
        parent = route.parent
        # A parent has no verbs, so the garbage collector and the namespace controller leave it alone.
        resources[parent.plural] = _resource(parent.kind.lower(), parent.kind, [], namespaced=parent.namespaced)
        resources[route.name] = _resource("", route.reply, [route.verb], namespaced=parent.namespaced)
    return {
        "kind": "APIResourceList",
        "apiVersion": "v1",
        "groupVersion": f"{VISIBILITY_GROUP}/{version}",
        "resources": [{"name": name, **resource} for name, resource in resources.items()],
    }


def _resource(singular: str, kind: str, verbs: list[str], *, namespaced: bool) -> Json:
    return {"singularName": singular, "namespaced": namespaced, "kind": kind, "verbs": verbs}
