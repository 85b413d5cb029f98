"""This module defines what a route consists of.

One `Route` yields the handler, the discovery entry, the OpenAPI description and the reference page, so they cannot
disagree.
"""

import re
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass

from kueue.api.resources import STORED_VERSION, VISIBILITY_GROUP
from kueue.objects import Json, Resource
from kueue.state.cluster import ClusterState
from kueue.visibility.refusal import RefusalError
from kueue.visibility.what_if import WhatIfService

_INTEGER = re.compile(r"[+-]?[0-9]{1,19}")


@dataclass(frozen=True, slots=True)
class ParentKind:
    """The kind whose objects a route is about."""

    plural: str
    kind: str
    namespaced: bool
    exists: Callable[[ClusterState, str], bool]

    def at(self, version: str) -> Resource:
        return Resource(VISIBILITY_GROUP, version, self.plural, self.kind, self.namespaced)

    def path(self, version: str) -> str:
        scope = "/namespaces/{namespace}" if self.namespaced else ""
        return f"/apis/{VISIBILITY_GROUP}/{version}{scope}/{self.plural}"


@dataclass(frozen=True, slots=True)
class IntegerParameter:
    """A query parameter. A value out of range counts as the nearest one in range."""

    name: str
    description: str
    default: int
    most: int = 2**31 - 1

    def read(self, text: str | None) -> int:
        if not text:
            return self.default
        if not _INTEGER.fullmatch(text):
            raise RefusalError(400, "BadRequest", f"{self.name} must be a whole number, not {text[:40]!r}")
        return min(max(int(text), 0), self.most)


@dataclass(frozen=True, slots=True)
class Query:
    """An authorised request, as a handler receives it."""

    state: ClusterState
    key: str  # The server has checked that the object with this key exists.
    parameters: Mapping[str, int]
    what_if: WhatIfService
    user: str = ""
    body: bytes = b""


@dataclass(frozen=True, slots=True)
class Route:
    parent: ParentKind
    subresource: str
    description: str
    reply: str  # The kind of the reply, which has a model of that name in the package `replies`.
    answer: Callable[[Query], Awaitable[Json]]
    parameters: tuple[IntegerParameter, ...] = ()
    versions: tuple[str, ...] = (STORED_VERSION,)
    body: str | None = None  # The model of what is posted to it. Posting stores nothing.

    @property
    def method(self) -> str:
        return "POST" if self.body else "GET"

    @property
    def verb(self) -> str:
        return "create" if self.body else "get"

    @property
    def name(self) -> str:
        """The resource and subresource, as RBAC and discovery write them."""
        return f"{self.parent.plural}/{self.subresource}"

    def path(self, version: str) -> str:
        return f"{self.parent.path(version)}/{{name}}/{self.subresource}"
