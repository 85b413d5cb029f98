"""This module computes a Pod's role, which is the name of its pod set in its group's Workload."""

import hashlib

import orjson

from kueue.api import names
from kueue.lifecycle.pod import Pod
from kueue.objects import Json, annotations_of, dig

_HASHED_FIELDS = (
    "affinity",
    "nodeSelector",
    "overhead",
    "priority",
    "resourceClaims",
    "runtimeClassName",
    "tolerations",
    "topologySpreadConstraints",
)
_GO_ESCAPES = {ord(character): f"\\u{ord(character):04x}" for character in "<>&\u2028\u2029"}


def role_of(pod: Pod) -> str:
    return annotations_of(pod.obj).get(names.ROLE_HASH) or role_hash(pod.obj["spec"])


def role_hash(spec: Json) -> str:
    """Return the hash that Kueue gives, so that a replacement Pod fits a group that Kueue made.

    Kueue hashes Go's JSON encoding. The API server writes that encoding too, so nested values keep the order that they
    came in.
    """
    hashed = {name: spec.get(name) for name in _HASHED_FIELDS}
    for group in ("containers", "initContainers"):
        hashed[group] = [_hashed_container_fields(each) for each in spec.get(group) or ()] or None
    if spec.get("resources") is not None:
        hashed["resources"] = spec["resources"].get("requests")
    text = orjson.dumps({"spec": dict(sorted(hashed.items()))}).decode().translate(_GO_ESCAPES)
    return hashlib.sha256(text.encode()).hexdigest()[:8]


def _hashed_container_fields(container: Json) -> Json:
    return {"ports": container.get("ports"), "resources": {"requests": dig(container, "resources", "requests")}}
