"""This module defines a small custom kind, for tests of the controller runtime."""

from kueue.objects import Resource
from kueue.objects.builtin import CRDS
from kueue.objects.conditions import is_true
from tests.support.waiting import eventually

WIDGETS = Resource("example.com", "v1", "widgets", "Widget")


def definition(resource):
    schema = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": schema}}
    return {
        "metadata": {"name": resource.qualified_name},
        "spec": {
            "group": resource.group,
            "scope": "Namespaced",
            "names": {"plural": resource.plural, "kind": resource.kind},
            "versions": [version | {"subresources": {"status": {}}}],
        },
    }


async def install(client, resource=WIDGETS):
    async def established():
        return is_true(await client.get(CRDS, resource.qualified_name), "Established")

    await client.apply(CRDS, definition(resource), "test")
    await eventually(established)
