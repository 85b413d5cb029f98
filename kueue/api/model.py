"""This module defines the base class of the API's types, and the marks that add CRD schema keywords to them.

A mark says what a Python annotation cannot, such as a list's merge type or a CEL rule. Kubebuilder's markers do the
same for Go.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, TypeVar

from pydantic import BaseModel, ConfigDict, Field, GetJsonSchemaHandler
from pydantic.alias_generators import to_camel
from pydantic_core import CoreSchema

from kueue.objects import Json

T = TypeVar("T")

LIST_TYPE = "x-kubernetes-list-type"
LIST_KEYS = "x-kubernetes-list-map-keys"
MAP_TYPE = "x-kubernetes-map-type"
RULES = "x-kubernetes-validations"
OPAQUE = "x-kubernetes-preserve-unknown-fields"
INT_OR_STRING = "x-kubernetes-int-or-string"
# This keyword is our own. The CRD generator reads it and removes it.
NOT_IN_V1BETA1 = "x-not-in-v1beta1"


@dataclass(frozen=True, eq=False)
class Mark:
    """A mark holds schema keywords. Attach it to a field with `Annotated`, or to a type with `Model.marks`."""

    keywords: Json

    def add_to(self, schema: Json) -> Json:
        rules = schema.get(RULES, []) + self.keywords.get(RULES, [])
        return schema | self.keywords | ({RULES: rules} if rules else {})

    def __get_pydantic_json_schema__(self, source: CoreSchema, handler: GetJsonSchemaHandler) -> Json:
        return self.add_to(handler(source))


ATOMIC = Mark({LIST_TYPE: "atomic"})
SET = Mark({LIST_TYPE: "set"})
ATOMIC_MAP = Mark({MAP_TYPE: "atomic"})


def keyed_by(*keys: str) -> Mark:
    """Mark a list whose entries are merged by these fields, so that each can have an owner of its own."""
    return Mark({LIST_TYPE: "map", LIST_KEYS: list(keys)})


def rule(expression: str, message: str) -> Mark:
    """Return a CEL rule, which the API server enforces."""
    return Mark({RULES: [{"rule": expression, "message": message}]})


def new_in_v1beta2(*keywords: str) -> Mark:
    """Mark keywords that the v1beta1 CRD leaves out. A list that loses its list type in this way is atomic there."""
    return Mark({NOT_IN_V1BETA1: list(keywords)})


BY_NAME = keyed_by("name")
IMMUTABLE = rule("self == oldSelf", "cannot be changed")


def defaulted(factory: Callable[[], T], published: Json) -> T:
    """Declare a nested object that the API server fills in as `published` when it is left out."""
    return Field(default_factory=factory, json_schema_extra={"default": published})


class Model(BaseModel):
    """A model accepts Python's field names or the API's, refuses unknown fields, and writes the API's names."""

    model_config = ConfigDict(
        alias_generator=to_camel,
        validate_by_name=True,
        serialize_by_alias=True,
        extra="forbid",
        use_attribute_docstrings=True,
        defer_build=True,
    )

    marks: ClassVar[tuple[Mark, ...]] = ()

    def to_json(self) -> Json:
        """Return the object as the API server takes it, without the fields that are None."""
        return self.model_dump(mode="json", exclude_none=True)
