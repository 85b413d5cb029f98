"""This module compares two sets of CRDs, and finds the changes that could break a user of the older set."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from kueue.api.model import INT_OR_STRING, LIST_KEYS, LIST_TYPE, MAP_TYPE, OPAQUE, RULES
from kueue.objects import Json

_UPPER_BOUNDS = ("maximum", "maxLength", "maxItems", "maxProperties")
_LOWER_BOUNDS = ("minimum", "minLength", "minItems", "minProperties")
_EXACT = ("type", "format", "nullable", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", INT_OR_STRING)
_OF_A_VERSION = ("served", "storage", "deprecated", "subresources", "additionalPrinterColumns", "selectableFields")


class SchemaChange(NamedTuple):
    path: str
    kind: str
    detail: str = ""

    def __str__(self) -> str:
        return f"{self.path}: {self.kind} {self.detail}".rstrip()


def breaking_changes(old: Iterable[Json], new: Iterable[Json]) -> Iterator[SchemaChange]:
    """Yield the breaking changes. Descriptions, new kinds, new optional fields and looser bounds do not count."""
    specs = {crd["metadata"]["name"]: crd["spec"] for crd in new}
    for crd in old:
        before, after = crd["spec"], specs.get(crd["metadata"]["name"])
        kind = before["names"]["kind"]
        if after is None:
            yield SchemaChange(kind, "dropped")
            continue
        yield from _changed(kind, before, after, ("scope", "names", "conversion"))
        versions = {version["name"]: version for version in after["versions"]}
        for version in before["versions"]:
            path, successor = f"{kind}/{version['name']}", versions.get(version["name"])
            if successor is None:
                yield SchemaChange(path, "dropped")
                continue
            yield from _changed(path, version, successor, _OF_A_VERSION)
            yield from _schema(path, version["schema"]["openAPIV3Schema"], successor["schema"]["openAPIV3Schema"])


def _changed(path: str, old: Json, new: Json, keys: Iterable[str]) -> Iterator[SchemaChange]:
    for key in keys:
        if (old.get(key) or None) != (new.get(key) or None):
            yield _change(path, f"changed {key}", old.get(key), new.get(key))


def _change(path: str, kind: str, old: object, new: object) -> SchemaChange:
    return SchemaChange(path, kind, f"from {old!r} to {new!r}")


def _schema(path: str, old: Json, new: Json | None) -> Iterator[SchemaChange]:
    if new is None:
        yield SchemaChange(path, "dropped")
        return
    yield from _changed(path, old, new, _EXACT)
    yield from _bounds(path, old, new)
    yield from _rules(path, old, new)
    if old.get("default") != new.get("default"):
        yield _change(path, "changed default", old.get("default"), new.get("default"))
    if _merging(old) != _merging(new):
        yield _change(path, "changed merging", _merging(old), _merging(new))
    if bool(old.get(OPAQUE)) != bool(new.get(OPAQUE)):
        # An opaque object has no defaults, and all its lists are atomic.
        yield SchemaChange(path, "made opaque" if new.get(OPAQUE) else "no longer opaque")
        return
    for name, field in old.get("properties", {}).items():
        yield from _schema(f"{path}.{name}", field, new.get("properties", {}).get(name))
    for keyword in ("items", "additionalProperties"):
        if keyword in old:
            yield from _schema(f"{path}[*]", old[keyword], new.get(keyword))


def _bounds(path: str, old: Json, new: Json) -> Iterator[SchemaChange]:
    for keys, sign in ((_UPPER_BOUNDS, 1), (_LOWER_BOUNDS, -1)):
        for key in keys:
            if key in new and (key not in old or sign * new[key] < sign * old[key]):
                yield _change(path, f"tighter {key}", old.get(key), new[key])
    if "enum" in new and ("enum" not in old or not set(old["enum"]) <= set(new["enum"])):
        yield _change(path, "tighter enum", old.get("enum"), new["enum"])
    if "pattern" in new and new["pattern"] != old.get("pattern"):
        yield _change(path, "changed pattern", old.get("pattern"), new["pattern"])
    for name in new.get("required", ()):
        if name not in old.get("required", ()) and "default" not in new["properties"][name]:
            yield SchemaChange(f"{path}.{name}", "made required")


def _rules(path: str, old: Json, new: Json) -> Iterator[SchemaChange]:
    before = {rule["rule"] for rule in old.get(RULES, ())}
    for rule in new.get(RULES, ()):
        if rule["rule"] not in before:
            yield SchemaChange(path, "changed rules" if before else "first rule", rule["rule"])


def _merging(schema: Json) -> str:
    if schema.get("type") == "array":
        return " ".join([schema.get(LIST_TYPE, "atomic"), *schema.get(LIST_KEYS, ())])
    return str(schema.get(MAP_TYPE, "granular"))
