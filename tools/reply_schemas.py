"""This module makes the OpenAPI schemas of the visibility API's bodies from their pydantic models."""

from functools import cache

from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import core_schema

from kueue.analysis.plan.request import ObjectList
from kueue.api.model import Model
from kueue.objects import Json
from kueue.visibility.replies import queues, usage, what_if

_MODELS: tuple[type[Model], ...] = (
    queues.PendingWorkloadsSummary,
    queues.WaitingList,
    queues.LocalQueueQuota,
    queues.DrainList,
    usage.Usage,
    usage.RunList,
    what_if.WorkloadExplanation,
    what_if.LocalQueueForecast,
    what_if.Plan,
    ObjectList,
)


class RequestSubject(Model):
    """The object that a request names."""

    name: str
    """Its name."""
    namespace: str | None = None
    """Its namespace, if it has one."""


class Envelope(Model):
    """The fields that the server adds to every reply."""

    kind: str
    """The reply's kind."""
    api_version: str
    """The reply's group and version."""
    metadata: RequestSubject
    """The object that was asked about."""


def schema_of(kind: str) -> Json:
    """Return the schema of a kind, without the envelope."""
    return _schema({model.__name__: model for model in _MODELS}[kind])


def schema_with_envelope(kind: str) -> Json:
    schema = schema_of(kind)
    return schema | {"properties": _schema(Envelope)["properties"] | schema["properties"]}


@cache
def _schema(model: type[Model]) -> Json:
    """The schema has no references and no null types, so that it is valid in both OpenAPI 2 and 3."""
    schema = model.model_json_schema(schema_generator=_SchemaGenerator)
    return _inlined(schema, schema.pop("$defs", {}))


class _SchemaGenerator(GenerateJsonSchema):
    def nullable_schema(self, schema: core_schema.NullableSchema) -> Json:
        return self.generate_inner(schema["schema"])  # None stands for a field that is left out.


def _inlined(node: Json, definitions: Json) -> Json:
    if reference := node.get("$ref"):
        node = definitions[reference.rpartition("/")[2]] | node
    node = {key: value for key, value in node.items() if key not in ("$ref", "title", "default")}
    if "properties" in node:
        del node["additionalProperties"]  # A later release may add fields to a reply.
        node["properties"] = {name: _inlined(field, definitions) for name, field in node["properties"].items()}
    if "items" in node:
        node["items"] = _inlined(node["items"], definitions)
    return node
