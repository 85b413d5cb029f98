"""Generated Pods, LimitRanges and RuntimeClasses: our charge and our verdict against a real API server's dry run."""

import os
import random
from collections import Counter

import pytest

from kueue import quantity
from kueue.api import names
from kueue.controllers.runtime.server_version import read_version
from kueue.kube.client.errors import Forbidden, Invalid
from kueue.kube.client.rest import Client
from kueue.lifecycle.settings import Settings
from kueue.lifecycle.workload import Workload
from kueue.objects import builtin, dig, key_of
from kueue.selectors import Placement
from kueue.state.translate.workloads import WorkloadTranslator
from tests.support import builders
from tests.support.waiting import eventually

SEEDS = int(os.environ.get("KUEUE_REQUEST_SEEDS", "40"))
PODS_PER_SEED = 25
GPU, HUGE_PAGES = "example.com/gpu", "hugepages-2Mi"
# In ascending order. The API server rounds 1500u up to 2m.
AMOUNTS = {
    "cpu": ["0", "1500u", "100m", "1", "2", "8", "32"],
    "memory": ["1Mi", "100M", "1Gi", "4Gi", "64Gi"],
    "ephemeral-storage": ["1Gi", "10Gi"],
    GPU: ["1", "2", "8"],
    HUGE_PAGES: ["2Mi", "8Mi", "64Mi"],
}
OVERHEADS = {"plain": {}, "sandboxed": {"cpu": "250m", "memory": "120Mi"}}
SCHEDULING = {"nodeSelector": {"runtime": "special"}, "tolerations": [{"key": "special", "operator": "Exists"}]}


def ascending(chance, resource, count):
    return sorted(chance.choices(AMOUNTS[resource], k=count), key=quantity.parse)


def resources(chance, odds):
    """Kubernetes wants a limit for whatever cannot be overcommitted, and CPU or memory beside huge pages."""
    requests, limits = {}, {}
    for name in (name for name, likelihood in odds.items() if chance.random() < likelihood):
        low, high = ascending(chance, name, 2)
        if name == HUGE_PAGES and not {"cpu", "memory"} & {*requests, *limits}:
            continue
        if name in (GPU, HUGE_PAGES):
            parts = chance.choice([{"limit": high}, {"request": high, "limit": high}] * 10 + [{"request": high}])
        else:
            parts = chance.choice([{"request": low}, {"limit": high}, {"request": low, "limit": high}])
        if chance.random() < 0.02:
            parts = dict(zip(("request", "limit"), chance.sample([low, high], 2), strict=True))
        requests |= {name: parts["request"]} if "request" in parts else {}
        limits |= {name: parts["limit"]} if "limit" in parts else {}
    return {"requests": requests, "limits": limits}


def pod_spec(chance):
    def container(name, **fields):
        odds = {"cpu": 0.6, "memory": 0.4, "ephemeral-storage": 0.1, GPU: 0.2, HUGE_PAGES: 0.2}
        return {"name": name, "image": "a", "resources": resources(chance, odds), **fields}

    spec = {
        "containers": [container(f"main-{index}") for index in range(chance.choice([1, 1, 2]))],
        "initContainers": [
            container(f"init-{index}", **chance.choice([{}, {"restartPolicy": "Always"}]))
            for index in range(chance.choice([0, 0, 1, 3]))
        ],
    }
    if chance.random() < 0.4:
        spec["resources"] = resources(chance, {"cpu": 0.7, "memory": 0.4, HUGE_PAGES: 0.2})
    if chance.random() < 0.3:
        spec["runtimeClassName"] = chance.choice([*OVERHEADS, *OVERHEADS, "missing"])
    if chance.random() < 0.08:
        spec["overhead"] = chance.choice([OVERHEADS["sandboxed"], {"cpu": "1"}])
    if chance.random() < 0.2:
        spec["nodeSelector"] = chance.choice([{"runtime": "special"}, {"runtime": "other"}, {"zone": "a"}])
    return spec


def limit_range_entry(chance, kind):
    entry = {"type": kind}
    for name in chance.sample(["cpu", "cpu", "memory", "memory", GPU], 1):
        least, request, limit, most = ascending(chance, name, 4)
        fields = {"min": least, "max": most, "maxLimitRequestRatio": chance.choice(["1", "4", "50"])}
        if kind == "Container":
            fields |= {"defaultRequest": request, "default": limit}
        for field in chance.sample(sorted(fields), chance.choice([1, 1, 2])):
            entry[field] = {name: fields[field]}
    return entry


async def make_limit_ranges(client, chance, namespace):
    """Return those that the API server took, as they were written: `plan` reads them so from a file."""
    made = []
    for index in range(chance.choice([0, 1, 1, 2, 3])):
        kinds = chance.choice([["Container"], ["Container"], ["Pod"], ["Container", "Pod"]])
        spec = {"limits": [limit_range_entry(chance, kind) for kind in kinds]}
        limit_range = builders.make(builtin.LIMIT_RANGES, f"range-{index}", namespace=namespace, spec=spec)
        try:
            await client.create(builtin.LIMIT_RANGES, limit_range)
        except Invalid:
            continue
        made.append(limit_range)
    return made


def scheduler_request(spec):
    """What kube-scheduler reserves for a stored Pod. This shares no code with the manager."""

    def amounts(values):
        return Counter({name: quantity.to_amount(name, value) for name, value in (values or {}).items()})

    sidecars, peak = Counter(), Counter()
    for container in spec.get("initContainers", ()):
        together = sidecars + amounts(dig(container, "resources", "requests"))
        peak |= together
        sidecars = together if container.get("restartPolicy") == "Always" else sidecars
    peak |= sum((amounts(dig(each, "resources", "requests")) for each in spec["containers"]), sidecars)
    return Counter({**peak, **amounts(dig(spec, "resources", "requests"))}) + amounts(spec.get("overhead"))


def defaults_compete(limit_ranges):
    """The API server then applies them in an order that changes from one Pod to the next."""
    entries = [entry for each in limit_ranges for entry in each["spec"]["limits"] if entry["type"] == "Container"]
    named = [
        {name for field in ("min", "max", "default", "defaultRequest") for name in entry.get(field, ())}
        for entry in entries
    ]
    return sum(map(len, named)) > len(set().union(*named))


def workload_of(spec, namespace):
    workload = builders.workload("w", podSets=[{"name": "main", "count": 1, "template": {"spec": spec}}])
    workload["metadata"]["labels"] = {names.JOB_UID: "of-its-job"}
    workload["metadata"] |= {"namespace": namespace, "uid": "1", "creationTimestamp": "2026-01-01T00:00:00Z"}
    return Workload(workload)


@pytest.fixture
async def client(control_plane):
    async with await Client.connect(control_plane.kubeconfig) as client:
        yield client


async def test_the_charge_and_the_verdict_are_the_api_servers(client):
    translator, seen, ranges = WorkloadTranslator(Settings()), Counter(), {}
    translator.set_server_version(await read_version(client))
    for name, overhead in OVERHEADS.items():
        runtime_class = builders.make(builtin.RUNTIME_CLASSES, name) | {"handler": name}
        runtime_class |= {"overhead": {"podFixed": overhead}, "scheduling": SCHEDULING} if overhead else {}
        translator.set_runtime_class(name, await client.create(builtin.RUNTIME_CLASSES, runtime_class))
    for seed in range(SEEDS):
        await client.create(builtin.NAMESPACES, builders.make(builtin.NAMESPACES, f"seed-{seed}"))
        ranges[seed] = await make_limit_ranges(client, random.Random(seed), f"seed-{seed}")
        for each in ranges[seed]:
            translator.set_limit_range(key_of(each), each)
    await wait_until_limit_ranges_apply(client)

    for seed, limit_ranges in ranges.items():
        chance, namespace = random.Random(f"Pods {seed}"), f"seed-{seed}"
        for spec in (pod_spec(chance) for _ in range(PODS_PER_SEED)):
            ours = translator.waiting(workload_of(spec, namespace), f"{namespace}/w")
            charge = +Counter(dict(ours.pod_sets[0].requests))
            case = f"seed {seed}: {spec} under {[each['spec'] for each in limit_ranges]}"
            pod = builders.make(builtin.PODS, "p", namespace=namespace, spec=spec)
            try:
                stored = await client.create(builtin.PODS, pod, dry_run=True)
            except (Forbidden, Invalid) as refusal:
                assert ours.blocked or defaults_compete(limit_ranges), f"{refusal}; {case}"
                seen[type(refusal)] += 1
                continue
            assert ours.blocked is None, case
            # The API server gives every Pod two tolerations of its own, for nodes that fail.
            tolerations = [each for each in stored["spec"].get("tolerations", ()) if "tolerationSeconds" not in each]
            assert ours.pod_sets[0].placement == Placement.parse(stored["spec"] | {"tolerations": tolerations}), case
            real = scheduler_request(stored["spec"])
            assert charge >= real if defaults_compete(limit_ranges) else charge == real, f"{charge}, {real}; {case}"
            seen["accepted"] += 1
    assert min(seen[outcome] for outcome in ("accepted", Forbidden, Invalid)) >= SEEDS // 2, seen


async def wait_until_limit_ranges_apply(client):
    """The API server reads them from a cache. Once that has a new one, it has all the earlier ones too."""
    pod = builders.make(builtin.PODS, "p", namespace="default", spec={"containers": [{"name": "a", "image": "a"}]})
    # This makes it remember that there is none, so that only its cache can tell it otherwise.
    await client.create(builtin.PODS, pod, dry_run=True)
    spec = {"limits": [{"type": "Container", "default": {"cpu": "1"}}]}
    await client.create(builtin.LIMIT_RANGES, builders.make(builtin.LIMIT_RANGES, "a", namespace="default", spec=spec))

    async def check():
        assert scheduler_request((await client.create(builtin.PODS, pod, dry_run=True))["spec"])

    await eventually(check)


def test_a_pod_that_exists_is_untouched_by_a_later_limit_range_or_a_deleted_runtime_class():
    translator, spec = WorkloadTranslator(Settings()), {"containers": [{"name": "a"}], "runtimeClassName": "deleted"}
    translator.set_limit_range("team/a", {"spec": {"limits": [{"type": "Container", "max": {"cpu": "1"}}]}})
    workload = workload_of(spec | {"overhead": {"cpu": "2"}}, "team")
    workload.metadata["ownerReferences"] = [{"kind": "Pod"}]
    ours = translator.waiting(workload, "team/w")
    assert (ours.pod_sets[0].requests, ours.blocked) == ((("cpu", 2000),), None)


def test_only_a_workload_that_was_made_by_hand_may_request_a_device_with_no_limit():
    translator = WorkloadTranslator(Settings())
    workload = workload_of({"containers": [{"name": "a", "resources": {"requests": {GPU: "1"}}}]}, "team")
    assert "needs an equal limit" in str(translator.waiting(workload, "team/w").blocked)
    del workload.metadata["labels"]
    assert translator.waiting(workload, "team/w").blocked is None
