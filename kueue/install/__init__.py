"""What installs the controller in a cluster."""

import json
from importlib.resources import files

from kueue.objects import Json


def manifests() -> list[Json]:
    """The objects of `kustomize build config/default`, in an order in which they can be created."""
    from kueue.api.crds import definitions  # Loads every API type, which the manager's use of this package must not.

    specs = {crd["metadata"]["name"]: crd["spec"] for crd in definitions()}
    objects: list[Json] = json.loads(files(__name__).joinpath("default.json").read_bytes())
    for obj in objects:
        if obj["kind"] == "CustomResourceDefinition":
            obj["spec"] = specs[obj["metadata"]["name"]]
    return objects
