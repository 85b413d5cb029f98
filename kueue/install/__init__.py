"""This package describes an installation: its manifests, its objects' names, its webhooks and its monitoring."""

import json
from importlib.resources import files

from kueue.objects import Json


def manifests() -> list[Json]:
    """Return the objects of `kustomize build config/default`, in an order in which they can be created."""
    # This import loads every API type. The manager imports this package too, and must not pay for that.
    from kueue.api.crds import definitions

    specs = {crd["metadata"]["name"]: crd["spec"] for crd in definitions()}
    objects: list[Json] = json.loads(files(__name__).joinpath("default.json").read_bytes())
    for obj in objects:
        if obj["kind"] == "CustomResourceDefinition":
            obj["spec"] = specs[obj["metadata"]["name"]]
    return objects
