"""This module reads objects of a kind whose plural name only the API server knows."""

import dataclasses

from kueue.kube.client.errors import NotFound
from kueue.kube.client.rest import Client
from kueue.objects import Json, Resource


class Discovery:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._resolved: dict[Resource, Resource] = {}

    async def find(self, resource: Resource, key: str) -> Json | None:
        """Find an object as `Client.find` does, except that the resource's plural may be empty."""
        resolved = await self.resolve(resource)
        return None if resolved is None else await self._client.find(resolved, key)

    async def resolve(self, resource: Resource) -> Resource | None:
        """Return the resource with its plural, or None while the server does not have the kind."""
        if resource.plural:
            return resource
        if resource not in self._resolved:
            try:
                served = await self._client.request("GET", resource.path())
            except NotFound:
                return None
            for each in served["resources"]:
                if each["kind"] == resource.kind and "/" not in each["name"]:
                    self._resolved[resource] = dataclasses.replace(resource, plural=each["name"])
        return self._resolved.get(resource)
