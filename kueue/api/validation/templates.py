"""This module validates a Workload's pod templates.

The CRD preserves unknown fields in them, so the API server checks nothing there. This module checks the types of the
fields that the manager reads, and of those where YAML most often turns a string into a number or a boolean. All other
fields are accepted.
"""

from dataclasses import dataclass, field

from kueue.api.validation.field_errors import Errors, FieldError, shown
from kueue.api.validation.labels import annotation_errors, label_errors
from kueue.api.validation.quantities import negative_errors, pod_quantities
from kueue.objects import Json


@dataclass(frozen=True, slots=True)
class _FieldType:
    kind: type
    fields: dict[str, "_FieldType"] = field(default_factory=dict)
    required: tuple[str, ...] = ()
    entries: "_FieldType | None" = None


def _object(*required: str, **fields: _FieldType) -> _FieldType:
    return _FieldType(dict, fields, required)


def _list(entries: _FieldType) -> _FieldType:
    return _FieldType(list, entries=entries)


_KIND_NAMES = {str: "a string", int: "an integer", dict: "an object", list: "a list"}
_TEXT, _INTEGER, _RESOURCE_LIST = _FieldType(str), _FieldType(int), _FieldType(dict)
_TEXTS, _TEXT_MAP = _list(_TEXT), _FieldType(dict, entries=_TEXT)
_RESOURCES = _object(requests=_RESOURCE_LIST, limits=_RESOURCE_LIST)
_CONTAINERS = _list(
    _object(
        "name",
        name=_TEXT,
        image=_TEXT,
        command=_TEXTS,
        args=_TEXTS,
        env=_list(_object("name", name=_TEXT, value=_TEXT)),
        ports=_list(_object("containerPort", containerPort=_INTEGER)),
        resources=_RESOURCES,
        restartPolicy=_TEXT,
    )
)
_REQUIREMENTS = _list(_object("key", "operator", key=_TEXT, operator=_TEXT, values=_TEXTS))
_NODE_TERMS = _list(_object(matchExpressions=_REQUIREMENTS, matchFields=_REQUIREMENTS))
_NODE_AFFINITY = _object(
    requiredDuringSchedulingIgnoredDuringExecution=_object("nodeSelectorTerms", nodeSelectorTerms=_NODE_TERMS)
)
_TEMPLATE = _object(
    metadata=_object(labels=_TEXT_MAP, annotations=_TEXT_MAP),
    spec=_object(
        "containers",
        containers=_CONTAINERS,
        initContainers=_CONTAINERS,
        resources=_RESOURCES,
        overhead=_RESOURCE_LIST,
        nodeSelector=_TEXT_MAP,
        affinity=_object(nodeAffinity=_NODE_AFFINITY),
        tolerations=_list(_object(key=_TEXT, operator=_TEXT, value=_TEXT, effect=_TEXT, tolerationSeconds=_INTEGER)),
        schedulingGates=_list(_object("name", name=_TEXT)),
        resourceClaims=_list(_object("name", name=_TEXT)),
        runtimeClassName=_TEXT,
        priorityClassName=_TEXT,
        priority=_INTEGER,
    ),
)


def template_errors(template: Json, path: str) -> Errors:
    if mistyped := list(_type_errors(template, _TEMPLATE, path)):
        yield from mistyped
        return
    if metadata := template.get("metadata"):
        yield from label_errors(metadata.get("labels"), f"{path}.metadata.labels")
        yield from annotation_errors(metadata.get("annotations"), f"{path}.metadata.annotations")
    pod = template.get("spec") or {}
    for key in ("initContainers", "containers"):
        containers = pod.get(key) or ()
        if len({container["name"] for container in containers}) < len(containers):
            yield FieldError(f"{path}.spec.{key}", "two containers have the same name")
    for here, amounts, resource in pod_quantities(pod, f"{path}.spec"):
        if resource == "pods":
            yield FieldError(here, "Pods are counted for you: 'pods' cannot be requested")
        yield from negative_errors(amounts[resource], here)


def _type_errors(value: object, expected: _FieldType, path: str) -> Errors:
    if type(value) is not expected.kind:
        advice = ": put it in quotes" if expected.kind is str and isinstance(value, int | float) else ""
        yield FieldError(path, f"{shown(value)} must be {_KIND_NAMES[expected.kind]}{advice}")
    elif isinstance(value, list | dict) and expected.entries:
        for key, entry in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _type_errors(entry, expected.entries, f"{path}[{key}]")
    elif isinstance(value, dict):
        for name in expected.required:
            if value.get(name) is None:
                yield FieldError(f"{path}.{name}", "is required")
        for name, inner in value.items():
            if inner is not None and name in expected.fields:
                yield from _type_errors(inner, expected.fields[name], f"{path}.{name}")
