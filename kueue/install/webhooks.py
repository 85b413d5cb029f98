"""This module builds the entries of the webhook configurations, which decide the requests that reach the manager.

There are two pairs of mutating and validating configurations. The main pair is shipped complete, and matches only the
jobs that carry the queue label. The second pair is shipped empty. The manager fills it for the namespaces where a job
without the label must be queued too, and for the user's own kinds.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Literal
from urllib.parse import urljoin

from kueue.api.frameworks import BUILT_IN, FRAMEWORKS, with_pods
from kueue.api.names import (
    ADMISSION_GATE,
    APP_WRAPPER,
    DEFAULT_LOCAL_QUEUE,
    ELASTIC_GATE,
    JOB_SET,
    OWN_PREFIX,
    POD_SET,
    QUEUE_NAME,
    SLICE_NAME,
    SUBMITTER,
    SUSPENDING_PARENT,
    TOPOLOGY_GATE,
    WORKLOAD,
)
from kueue.api.resources import (
    CLUSTER_QUEUES,
    COHORTS,
    LOCAL_QUEUES,
    RESOURCE_FLAVORS,
    WORKLOAD_PRIORITY_CLASSES,
    WORKLOADS,
)
from kueue.install import children
from kueue.install.naming import Install
from kueue.install.skips import UNLESS_ONLY_FINISHES, UNLESS_PLAIN_NEW_JOB
from kueue.objects import Json, Resource
from kueue.objects.builtin import JOBS, PODS, PRIORITY_CLASSES, REPLICA_SETS
from kueue.selectors import Selector

Action = Literal["mutate", "validate"]

CONVERSION_PATH = "/convert"
REPLACEMENT_PATH = "/validate-replacement"
CHILD_PATHS: dict[Action, str] = {"mutate": "/mutate-child", "validate": "/validate-child"}
# These are the kinds with a suspend field whose CRDs have the scale subresource.
SCALABLE = tuple(each.resource for each in BUILT_IN if each.is_scalable)


@dataclass(frozen=True, slots=True)
class Hook:
    action: Action
    resource: Resource
    operations: tuple[str, ...] = ("CREATE", "UPDATE")
    subresources: tuple[str, ...] = ()
    failure_policy: Literal["Fail", "Ignore"] = "Fail"
    only_if: str = ""  # This is a CEL match condition. If it fails to evaluate, the request is refused.
    side_effects: Literal["None", "NoneOnDryRun"] = "None"

    @property
    def name(self) -> str:
        return f"{self.action[0]}{self.resource.kind.lower()}.kb.io"

    @property
    def path(self) -> str:
        group = self.resource.group.replace(".", "-")
        return f"/{self.action}-{group}-{self.resource.version}-{self.resource.kind.lower()}"


def _has_float(value: str, *path: str) -> str:
    """Return CEL that is true if there is a float at this path. It evaluates without error on a malformed object.

    A step of the path is `*` for each item of a list, `{}` for each value of a map, or field names separated by spaces.
    """
    if not path:
        return f"type({value}) == double"
    step, each = path[0], f"v{len(path)}"
    if step == "*":
        return f"type({value}) == list && {value}.exists({each}, {_has_float(each, *path[1:])})"
    keys = value if step == "{}" else str(step.split())
    rest = _has_float(f"{value}[{each}]", *path[1:])
    return f"type({value}) == map && {keys}.exists({each}, {each} in {value} && {rest})"


# A webhook call costs the API server time, and few Workloads need mutating. Those that do have a minCount to remove,
# or a quantity like `cpu: 0.5` that must be stored as the string that Kueue's schema demands.
_AMOUNTS = (
    ("containers initContainers", "*", "resources", "requests limits", "{}"),
    ("resources", "requests limits", "{}"),
    ("overhead", "{}"),
)
_HAS_FLOAT = " || ".join(_has_float("podSet", "template", "spec", *path) for path in _AMOUNTS)
_NEEDS_DEFAULTS = (
    "type(object.?spec.?podSets.orValue(null)) == list && object.spec.podSets.exists(podSet, type(podSet) == map"
    f" && (oldObject == null && has(podSet.minCount) || {_HAS_FLOAT}))"
)
# A user who creates a Workload by hand must not be able to name someone else as its submitter.
_NAMES_A_SUBMITTER = f'request.operation == "CREATE" && "{SUBMITTER}" in object.metadata.?annotations.orValue({{}})'

# Other updates, such as the removal of a finalizer, go through even while the manager is down.
_POD_MAY_ESCAPE = (
    'request.operation == "CREATE" || object.spec != oldObject.spec'
    " || object.metadata.?labels.orValue({}) != oldObject.metadata.?labels.orValue({})"
    " || object.metadata.?annotations.orValue({}) != oldObject.metadata.?annotations.orValue({})"
)
_FIXED_ON_A_JOBS_POD = (("labels", POD_SET), ("annotations", WORKLOAD), ("annotations", SLICE_NAME))
_JOBS_POD_MAY_ESCAPE = "object.spec != oldObject.spec" + "".join(
    f' || object.metadata.?{part}[?"{name}"].orValue("") != oldObject.metadata.?{part}[?"{name}"].orValue("")'
    for part, name in _FIXED_ON_A_JOBS_POD
)
# A Pod with one of these gates waits for its predecessor behind that gate.
_OUR_GATES = [ADMISSION_GATE, ELASTIC_GATE, TOPOLOGY_GATE]
_HAS_NO_GATE_OF_OURS = f"!object.spec.?schedulingGates.orValue([]).exists(gate, gate.name in {_OUR_GATES})"
_STATEFUL_POD = "statefulset.kubernetes.io/pod-name"
_HAS_PARENT = f'"{SUSPENDING_PARENT}" in object.metadata.?annotations.orValue({{}})'
_SETS_A_POLICY = f'object.metadata.?annotations.orValue({{}}).exists(name, name.startsWith("{OWN_PREFIX}"))'
_NEW_DEFAULT_QUEUE = f'request.operation == "CREATE" && request.?name.orValue("") == "{DEFAULT_LOCAL_QUEUE}"'
# It fails closed, because the namespace's Pods would run outside quota until a manager is back.
# `kueue.install.default_queues` describes the side effect.
_DEFAULT_QUEUE_HOOK = Hook(
    "validate", LOCAL_QUEUES, ("CREATE",), only_if=_NEW_DEFAULT_QUEUE, side_effects="NoneOnDryRun"
)

OWN_HOOKS = (
    Hook("mutate", CLUSTER_QUEUES),
    Hook("mutate", COHORTS),
    Hook("mutate", RESOURCE_FLAVORS),
    Hook("mutate", WORKLOADS, only_if=f"{_NAMES_A_SUBMITTER} || {_NEEDS_DEFAULTS}"),
    Hook("validate", CLUSTER_QUEUES),
    Hook("validate", COHORTS),
    # In an outage a bad annotation gets through, and the LocalQueue's status reports it.
    Hook("validate", LOCAL_QUEUES, failure_policy="Ignore", only_if=f"!({_NEW_DEFAULT_QUEUE})"),
    Hook("validate", RESOURCE_FLAVORS),
    Hook("validate", WORKLOADS, subresources=("status",), only_if=UNLESS_ONLY_FINISHES),
    Hook("validate", WORKLOAD_PRIORITY_CLASSES, only_if=_SETS_A_POLICY),
    Hook("validate", PRIORITY_CLASSES, only_if=_SETS_A_POLICY),
)


@dataclass(frozen=True, slots=True)
class _ChildHook:
    """This is a webhook for the objects that a job's controller creates.

    One entry serves several kinds, because every entry adds a little to the cost of every API request.
    """

    name: str
    action: Action
    kinds: tuple[Resource, ...]
    label: str | None  # None selects the kinds' Scales, which have no labels.
    only_if: str
    failure_policy: Literal["Fail", "Ignore"] = "Fail"
    operation: Literal["CREATE", "UPDATE"] = "UPDATE"


_WRAPPED_SCALES = (*children.REPLICATED, REPLICA_SETS, *(each for each in SCALABLE if each in children.WRAPPED))
# The Scale of these kinds may not show that an AppWrapper owns the object. Their entry ignores failures, so that
# unqueued objects can still scale while the manager is down.
_UNMARKED_SCALES = (
    *children.REPLICATED,
    REPLICA_SETS,
    FRAMEWORKS["leaderworkerset.x-k8s.io/leaderworkerset"],
    *(each for each in SCALABLE if each not in children.WRAPPED),
)
_RESUMED_JOB = _ChildHook("mjobsetsjob", "mutate", (JOBS,), JOB_SET, children.PLACED_JOB_RESUMES)
_CHILD_HOOKS = {
    "AppWrapper": (
        _ChildHook("mwrapped", "mutate", children.REPLICATED, APP_WRAPPER, children.IS_PLACED, operation="CREATE"),
        _ChildHook("vwrapped", "validate", children.WRAPPED, APP_WRAPPER, children.PLACED_MAY_ESCAPE),
        _ChildHook("scale.vwrapped", "validate", _WRAPPED_SCALES, None, children.WRAPPED_SCALES_UP),
        _ChildHook("scale.unmarked.vwrapped", "validate", _UNMARKED_SCALES, None, children.SCALES_UP, "Ignore"),
    ),
    # A TrainJob runs a JobSet, whether or not JobSets are queued themselves.
    "TrainJob": (replace(_RESUMED_JOB, name="mtrainjobsjob"),),
    "JobSet": (
        _RESUMED_JOB,
        _ChildHook("vjobsetsjob", "validate", (JOBS,), JOB_SET, children.PLACED_MAY_ESCAPE),
        _ChildHook("unplaced.vjobsetsjob", "validate", (JOBS,), JOB_SET, children.UNPLACED_JOB_MAY_ESCAPE, "Ignore"),
    ),
}


def job_hook(action: Action, framework: str) -> Hook:
    """Return the webhook for a job kind. It sees updates too, so that reapplying a manifest cannot unsuspend a job."""
    hook = Hook(action, FRAMEWORKS[framework])
    if (action, framework) == ("validate", "batch/job"):
        return replace(hook, only_if=UNLESS_PLAIN_NEW_JOB)
    if framework != "pod":
        return hook
    if action == "mutate":  # A Pod can be gated only when it is created.
        return replace(hook, operations=("CREATE",))
    return replace(hook, subresources=("resize",), only_if=_POD_MAY_ESCAPE)


def own_entries(action: Action, install: Install, client_config: Json) -> list[Json]:
    """Return the entries of a main configuration for our own kinds."""
    entries = [_entry(hook, install, client_config) for hook in OWN_HOOKS if hook.action == action]
    if action == _DEFAULT_QUEUE_HOOK.action:
        entry = _entry(_DEFAULT_QUEUE_HOOK, install, client_config)
        entries.append(entry | {"name": f"default.{entry['name']}"})
    return entries


def shared_entries(action: Action, install: Install, client_config: Json) -> list[Json]:
    """Return the entries of a main configuration for the Pods of queued jobs of every kind.

    An outage must not block these Pods, so the entry ignores failures and waits only briefly for a reply.
    """
    if action != "validate":
        return []
    hook = Hook(action, PODS, ("CREATE",), failure_policy="Ignore", only_if=_HAS_NO_GATE_OF_OURS)
    replacements = {
        "name": "vreplacementpod.kb.io",
        "clientConfig": _with_path(client_config, REPLACEMENT_PATH),
        "objectSelector": {"matchExpressions": [{"key": POD_SET, "operator": "Exists"}]},
        "timeoutSeconds": 2,
    }
    return [_entry(hook, install, client_config) | _labelled(install) | replacements]


def labelled_entries(action: Action, install: Install, client_config: Json, framework: str) -> list[Json]:
    """Return the entries of a main configuration for the jobs of one kind that name a queue."""
    hook = job_hook(action, framework)
    entries = [_entry(hook, install, client_config) | _labelled(install)]
    if (action, framework) == ("mutate", "pod"):
        # A queued StatefulSet's template has an annotation, and no queue label.
        selectors = _unlabelled(entries[0]["namespaceSelector"])
        selectors["objectSelector"]["matchExpressions"].append({"key": _STATEFUL_POD, "operator": "Exists"})
        second = _entry(replace(hook, only_if=_HAS_PARENT), install, client_config)
        entries.append(second | selectors | {"name": "mstatefulpod.kb.io"})
    if (action, framework) == ("validate", "pod"):
        # The Pods of a job of another kind have the label of their pod set, and seldom that of the queue.
        selectors = _unlabelled(entries[0]["namespaceSelector"])
        selectors["objectSelector"]["matchExpressions"].append({"key": POD_SET, "operator": "Exists"})
        second = _entry(replace(hook, operations=("UPDATE",), only_if=_JOBS_POD_MAY_ESCAPE), install, client_config)
        entries.append(second | selectors | {"name": "vjobspod.kb.io"})
    if action == "validate" and hook.resource in SCALABLE:
        entries.append(_scale_entry(hook.resource, install, client_config) | {"name": f"scale.{hook.name}"})
    if (action, framework) == ("validate", "statefulset"):
        # An outage must not stop unqueued ones from scaling. The Pods that a queued one adds meanwhile stay gated.
        scale = _scale_entry(hook.resource, install, client_config)
        entries.append(scale | {"name": f"scale.{hook.name}", "failurePolicy": "Ignore"})
    return entries + [
        _child_entry(each, install, client_config)
        for each in _CHILD_HOOKS.get(hook.resource.kind, ())
        if each.action == action
    ]


def unlabelled_entries(
    action: Action, install: Install, client_config: Json, namespace_selector: Json, frameworks: Collection[str]
) -> list[Json]:
    """Return the entries of a second configuration for the built-in jobs that have no queue label.

    They include the API server's defaults, so that they compare equal once stored. `client_config` may come from any
    entry of a main configuration, because its path is replaced.
    """
    return [
        _entry(job_hook(action, framework), install, client_config) | _unlabelled(namespace_selector)
        for framework in with_pods(frameworks)
    ]


def custom_entries(
    action: Action,
    install: Install,
    client_config: Json,
    kinds: Collection[Resource],
    managed: Selector,
    unlabelled: Json | None,
) -> list[Json]:
    """Return the entries of a second configuration for the user's own kinds, which no installer knows.

    `managed` is the configuration's `managedJobsNamespaceSelector`. `unlabelled` selects the namespaces where their
    jobs matter without the label too.
    """
    requirements = (*Selector.parse(_labelled(install)["namespaceSelector"]).requirements, *managed.requirements)
    in_managed_namespaces = {"namespaceSelector": Selector(tuple(dict.fromkeys(requirements))).to_json()}
    filtered = {"labelled": _labelled(install) | in_managed_namespaces}
    if unlabelled:
        filtered["unlabelled"] = _unlabelled(unlabelled)
    entries = [
        _entry(Hook(action, kind), install, client_config) | {"name": f"{name}.{kind.qualified_name}", **selection}
        for kind in kinds
        for name, selection in filtered.items()
    ]
    if action == "validate":  # Any of them may have the subresource, or gain it.
        entries += [
            _scale_entry(kind, install, client_config)
            | in_managed_namespaces
            | {"name": f"scale.{kind.qualified_name}"}
            for kind in kinds
        ]
    return entries


def _scale_entry(kind: Resource, install: Install, client_config: Json) -> Json:
    """Return the entry for a kind's scale subresource.

    A Scale has none of its job's labels. While the manager is down, unqueued jobs of the kind cannot scale up either.
    """
    entry = _entry(Hook("validate", kind, ("UPDATE",), only_if=children.SCALES_UP), install, client_config)
    entry["rules"][0]["resources"] = [f"{kind.plural}/scale"]
    return entry | _unlabelled(_labelled(install)["namespaceSelector"])


def _child_entry(child: _ChildHook, install: Install, client_config: Json) -> Json:
    operations = (child.operation,)
    hooks = (Hook(child.action, kind, operations, (), child.failure_policy, child.only_if) for kind in child.kinds)
    entries = [_entry(hook, install, client_config) for hook in hooks]
    rules = [entry["rules"][0] for entry in entries]
    entry = entries[0] | _unlabelled(_labelled(install)["namespaceSelector"])
    if child.label:
        entry["objectSelector"] = {"matchExpressions": [{"key": child.label, "operator": "Exists"}]}
    else:
        rules = [rule | {"resources": [f"{rule['resources'][0]}/scale"]} for rule in rules]
    path = CHILD_PATHS[child.action]
    return entry | {"name": f"{child.name}.kb.io", "rules": rules, "clientConfig": _with_path(client_config, path)}


def _labelled(install: Install) -> Json:
    # An outage must not keep the cluster's own Pods, or the manager's, from starting.
    spared = {"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": ["kube-system", install.namespace]}
    return {
        "namespaceSelector": {"matchExpressions": [spared]},
        "objectSelector": {"matchExpressions": [{"key": QUEUE_NAME, "operator": "Exists"}]},
    }


def _unlabelled(namespace_selector: Json) -> Json:
    return {
        "namespaceSelector": namespace_selector,
        "objectSelector": {"matchExpressions": [{"key": QUEUE_NAME, "operator": "DoesNotExist"}]},
    }


def _entry(hook: Hook, install: Install, client_config: Json) -> Json:
    resource = hook.resource
    # The API server evaluates every condition of an entry, but stops early within one.
    expression = f'request.userInfo.username != "{install.username}"' + (
        f" && ({hook.only_if})" if hook.only_if else ""
    )
    rule = {
        "apiGroups": [resource.group],
        "apiVersions": [resource.version],
        "resources": [resource.plural, *(f"{resource.plural}/{name}" for name in hook.subresources)],
        "operations": list(hook.operations),
        "scope": "*",
    }
    return {
        "name": hook.name,
        "clientConfig": _with_path(client_config, hook.path),
        "rules": [rule],
        "matchConditions": [{"name": "needs-review", "expression": expression}],
        "matchPolicy": "Equivalent",
        "failurePolicy": hook.failure_policy,
        "timeoutSeconds": 10,
        "sideEffects": hook.side_effects,
        "admissionReviewVersions": ["v1"],
        **({"reinvocationPolicy": "Never"} if hook.action == "mutate" else {}),
    }


def _with_path(client_config: Json, path: str) -> Json:
    if "url" in client_config:
        return client_config | {"url": urljoin(client_config["url"], path)}
    return client_config | {"service": client_config["service"] | {"path": path}}
