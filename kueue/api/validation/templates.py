"""A Workload's pod templates.

The CRD keeps them whole and so checks nothing in them. Here we check the types of the fields that the manager reads,
and of those where YAML most often turns a string into something else. All other fields pass.
"""

from dataclasses import dataclass, field

from kueue.api.validation.findings import Errors, FieldError, shown
from kueue.api.validation.labels import annotation_errors, label_errors
from kueue.api.validation.quantities import negative_errors, pod_quantities
from kueue.objects import Json


@dataclass(frozen=True, slots=True)
class _Shape:
    kind: type
    fields: dict[str, "_Shape"] = field(default_factory=dict)
    required: tuple[str, ...] = ()
    entries: "_Shape | None" = None


def _object(*required: str, **fields: _Shape) -> _Shape:
    return _Shape(dict, fields, required)


def _list(entries: _Shape) -> _Shape:
    return _Shape(list, entries=entries)


_KIND_NAMES = {str: "a string", int: "an integer", dict: "an object", list: "a list"}
_TEXT, _INTEGER, _RESOURCE_LIST = _Shape(str), _Shape(int), _Shape(dict)
_TEXTS, _TEXT_MAP = _list(_TEXT), _Shape(dict, entries=_TEXT)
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
    if misshapen := list(_shape_errors(template, _TEMPLATE, path)):
        yield from misshapen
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


def _shape_errors(value: object, shape: _Shape, path: str) -> Errors:
    if type(value) is not shape.kind:
        advice = ": put it in quotes" if shape.kind is str and isinstance(value, int | float) else ""
        yield FieldError(path, f"{shown(value)} must be {_KIND_NAMES[shape.kind]}{advice}")
    elif isinstance(value, list | dict) and shape.entries:
        for key, entry in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _shape_errors(entry, shape.entries, f"{path}[{key}]")
    elif isinstance(value, dict):
        for name in shape.required:
            if value.get(name) is None:
                yield FieldError(f"{path}.{name}", "is required")
        for name, inner in value.items():
            if inner is not None and name in shape.fields:
                yield from _shape_errors(inner, shape.fields[name], f"{path}.{name}")
