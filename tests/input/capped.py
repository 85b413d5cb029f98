"""This module runs in a child process with limited memory and CPU, and prints each oversized input's refusal."""

import asyncio
import base64
import gzip
import json
import resource
import signal
import sys
from pathlib import Path

import orjson

from kueue.accounting.pages import Page, extended
from kueue.api import resources
from kueue.api.config import load
from kueue.api.device_selectors import matches
from kueue.install.webhooks import CONVERSION_PATH, Hook
from kueue.kube.auth.untrusted import read_untrusted
from kueue.kube.serving.server import MAX_BODY_BYTES
from tests.support import api_objects, reviews
from tests.support import builders as b
from tests.support.configuration import config_text, configured
from tests.support.fuzz import positions
from tests.support.live.cli import invoke
from tests.support.runs import run

MEMORY_BYTES = 2**30
SECONDS_FOR_A_CASE = 20  # Of CPU time. Without its limit, each case would take hours or terabytes.
HUGE = "1e999999999"
QUEUES = json.dumps({"kind": "List", "items": [b.flavor("spot"), b.cluster_queue("main", {"spot": {"cpu": 8}})]})


def _aliases(first, levels, width):
    rows = (f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * width)}]" for n in range(levels))
    return "\n".join([f"a0: &a0 {first}", *rows])


YAML = {
    "aliases expanded": _aliases("[x]", 30, 9),
    "KiB, with its aliases expanded": _aliases("x" * 100_000, 1, 1000),
    "values, with its aliases": _aliases("{k: 1}", 0, 0)
    + "".join(f"\na{n + 1}: &a{n + 1} {{<<: [*a{n}, *a{n}]}}" for n in range(60)),
    "nested more than 100": "a: " + "[" * 100_000,
    "nested more than 100 deep": "a:\n" + "- " * 50_000,
    "is nested more than 100 deep": _aliases("[" * 60 + "]" * 60, 0, 0) + "\nb: " + "[" * 60 + "*a0" + "]" * 60,
    "larger than": "#" * (17 * 2**20),
}


def _saved(name, content):
    Path(name).write_text(content)
    return name


def _command(*arguments):
    result = invoke(*arguments)
    return result.stderr if result.exit_code else f"accepted: {result.stdout}"


def _simulate(history="submitted,runtime,cpu\n0,1,1\n", queues=QUEUES, *flags):
    return _command("simulate", _saved("jobs", history), "-f", _saved("queues.yaml", queues), "--queue=main", *flags)


def yaml_cases():
    readers = {
        "manager": lambda text: _command("manager", "--config", _saved("file", text)),
        "simulate's configuration": lambda text: _command(
            "simulate", "-", "-f", "absent", "--config", _saved("file", text)
        ),
        "sandbox": lambda text: _command("sandbox", "--config", _saved("file", text)),
        "manifests": lambda text: _simulate(queues=text),
        "kubeconfig": lambda text: _command("list", "clusterqueue", "--kubeconfig", _saved("file", text)),
        "worker's kubeconfig": lambda text: read_untrusted(text.encode(), ()),
    }
    for reader, read in readers.items():
        for cause, text in YAML.items():
            yield reader, cause, lambda read=read, text=text: read(text)
    yield "endless kubeconfig", "larger than", lambda: _command("list", "clusterqueue", "--kubeconfig", "/dev/zero")
    yield "endless manifest", "larger than", lambda: _command("simulate", "-", "-f", "/dev/zero")


def number_cases():
    transformation = f"resources: {{transformations: [{{input: a, outputs: {{b: {HUGE}}}}}]}}"
    yield "transformation", "exponent is limited", lambda: configured(transformation)
    yield "weight", "resourceWeights", lambda: configured(f"admissionFairSharing: {{resourceWeights: {{a: {HUGE}}}}}")
    yield "port", "webhook.port", lambda: configured(f"webhook: {{port: 0x{'f' * 500_000}}}")
    yield "qps", "clientConnection.qps", lambda: configured(f"clientConnection: {{qps: {HUGE}}}")
    yield "duration", "is too long", lambda: configured(f"waitForPodsReady: {{timeout: {'9' * 100_000}h}}")
    yield "duration", "not a duration", lambda: configured(f"waitForPodsReady: {{timeout: {'9' * 500_000}x}}")
    kind = {"apiVersion": "a.io/v1", "kind": "A", "plural": "as", "suspend": "spec.off"}
    for template in ("(" * 50_000, "a" + ".a" * 50_000, "a" + "|a" * 50_000):
        declared = json.dumps({"customFrameworks": [kind | {"podSets": [{"name": "a", "template": template}]}]})
        yield "declared kind", "the limit is", lambda text=declared: load(config_text(f"integrations: {text}").encode())
    yield "flag", "exponent is limited", lambda: _command("create", "cq", "a", f"--nominal-quota=spot:cpu={HUGE}")
    yield "manifest", "exponent is limited", lambda: _simulate(queues=QUEUES.replace('"8"', HUGE))
    for row in (f"{HUGE},1,1,1", f"0,{HUGE},1,1", f"0,1,{HUGE},1", f"0,1,1,{HUGE}", f"0,{'9' * 100_000}x,1,1"):
        yield "csv", "line 2", lambda row=row: _simulate(f"submitted,runtime,cpu,pods\n{row}\n")
    yield "swf", "line 2", lambda: _simulate(f"{'1 ' * 18}\n1 0 5 {HUGE}{' 1' * 14}\n")
    yield "device", "exponent is limited", lambda: matches("true", "d", {"capacity": {"m": {"value": HUGE}}})
    yield "device selector", "", lambda: matches(f"quantity('{HUGE}').sign() > 0", "d", {})
    yield "device selector", "", lambda: matches("(" * 2000 + "true" + ")" * 2000, "d", {})
    bomb = base64.b64encode(gzip.compress(bytes(2**20)) * 2000).decode()
    content = extended(None, [run()])[0].content()
    yield "page", "unpacks to more", lambda: Page.read(content | {"binaryData": {"runs.jsonl.gz": bomb}})


def _nested(depth):
    return orjson.Fragment("[" * depth + "]" * depth)


def _with_each_cpu(obj, value):
    obj = orjson.loads(orjson.dumps(obj))
    for holder, key in list(positions(obj)):
        if key in ("cpu", "nominalQuota", "coreRequest"):
            holder[key] = value
    return obj


def _placed(**slice_):
    workload = api_objects.reserved(api_objects.workload())
    placement = {"levels": ["a"], "slices": [{"domainCount": 100_000, "podCounts": {"universal": 1}, **slice_}]}
    workload["status"]["admission"]["podSetAssignments"][0]["topologyAssignment"] = placement
    return workload, placement


def review_cases(hooks):
    async def verdict(obj):
        reply = await hooks.review("validate", obj)
        return "accepted" if reply["allowed"] else reply["status"]["message"]

    async def converted(obj):
        reply = await hooks.convert(obj, api_objects.V1BETA1)
        return reply["result"].get("message") or f"converted to {len(orjson.dumps(reply)) >> 20} MiB"

    async def posted(path, body):
        async with hooks.client.post(path, data=body) as reply:
            return f"{reply.status} {await reply.text()}"

    ours = b.workload("a"), b.cluster_queue("a", {"spot": {"cpu": 1}}), b.cohort("a", {"spot": {"cpu": 1}})
    for obj in (*ours, *(reviews.JOBS[kind] for kind in ("JobSet", "RayCluster", "PyTorchJob", "Simulation"))):
        yield obj["kind"], "exponent is limited", lambda obj=obj: verdict(_with_each_cpu(obj, HUGE))
        for depth in (101, 500, 100_000):
            deep = obj | {"spec": obj["spec"] | {"deep": _nested(depth)}}
            yield obj["kind"], "spec: is nested more than 100 deep", lambda deep=deep: verdict(deep)
    sets = reviews.JOBS["JobSet"]
    yield (
        "pod sets",
        "1 to 18",
        lambda: verdict(sets | {"spec": {"replicatedJobs": sets["spec"]["replicatedJobs"] * 999}}),
    )
    groups = reviews.JOBS["LeaderWorkerSet"]
    yield "groups", "10000", lambda: verdict(groups | {"spec": groups["spec"] | {"replicas": 2**31 - 1}})
    yield "count", "accepted", lambda: verdict(b.job("a", count=2**31 - 1, suspend=True))
    hooks.state.put(*(b.cohort(f"c{n}", parentName=f"c{n + 1}") for n in range(1, 100)))
    yield "cohorts", "accepted", lambda: verdict(b.cohort("leaf", parentName="c2"))
    yield "cohorts", "levels of cohorts than the limit of 100", lambda: verdict(b.cohort("leaf", parentName="c1"))
    yield "cohorts", "levels of cohorts than the limit of 100", lambda: verdict(b.cohort("c100", parentName="top"))
    repeated, placement = _placed(valuesPerLevel=[{"universal": "a"}])
    placement["slices"] *= 1000
    yield "repeated domains", "converted to 0 MiB", lambda: converted(repeated)
    shared = {"individual": {"prefix": "a" * 2**20, "roots": ["b"] * 100_000}}
    yield "long prefix", "at most 63", lambda: converted(_placed(valuesPerLevel=[shared])[0])
    levels = [{"universal": "a"}] * 50_000 + [{"individual": {"roots": ["b"] * 100_000}}]
    yield "levels", "the limit is 16", lambda: converted(_placed(valuesPerLevel=levels)[0])
    yield "deep conversion", "converted", lambda: converted(ours[0] | {"spec": {"deep": _nested(500)}})
    for path in (CONVERSION_PATH, Hook("validate", resources.WORKLOADS).path):
        yield "body", "413", lambda path=path: posted(path, bytes(MAX_BODY_BYTES + 1))
        yield "brackets", "400", lambda path=path: posted(path, b"[" * 2**20)


async def main():
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    async with reviews.webhooks() as hooks:
        for cases in (yaml_cases(), number_cases(), review_cases(hooks)):
            for name, cause, attempt in cases:
                print(name, cause, file=sys.stderr, flush=True)
                signal.setitimer(signal.ITIMER_PROF, SECONDS_FOR_A_CASE)  # The signal ends the process.
                try:
                    # Commands start an event loop of their own.
                    said = await asyncio.to_thread(attempt)
                    said = await said if asyncio.iscoroutine(said) else said
                except Exception as error:
                    said = str(error) if type(error).__module__.startswith("kueue") else f"crashed: {error!r}"
                print(json.dumps([name, cause, str(said)[:2000]]), flush=True)


if __name__ == "__main__":
    asyncio.run(main())
