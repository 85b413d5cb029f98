"""This benchmark times the whole of `kueue simulate` on generated histories: `python -m benchmarks.simulate [JOBS]`.

It prints a Markdown table, and exits with 1 if a case misses the target of 100,000 jobs in a minute of CPU time.
Overloaded clusters are timed too, but have no target.
"""

import json
import random
import resource
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from kueue.api.resources import CLUSTER_QUEUES
from kueue.objects import Json
from tools.markdown import table

TARGET_SECONDS_A_JOB = 60 / 100_000
QUEUES, CPUS_EACH = 10, 100
SIZES = (1, 1, 2, 4, 8, 16)
MEAN_RUN_SECONDS = 1800
PREEMPTS = {"withinClusterQueue": "LowerPriority", "reclaimWithinCohort": "Any"}
CLASSIC = {"apiVersion": "config.kueue.x-k8s.io/v1beta2", "kind": "Configuration"}
FAIR = {**CLASSIC, "fairSharing": {"preemptionStrategies": ["LessThanOrEqualToFinalShare", "LessThanInitialShare"]}}


class Case(NamedTuple):
    name: str
    load: float
    preemption: dict[str, str]
    configuration: Json
    is_overload: bool = False  # The backlog grows without end, so the target does not apply.
    divisor: int = 1  # This divides the number of jobs, where all of them would take too long.


CASES = (
    Case("No preemption", 0.9, {}, CLASSIC),
    Case("No preemption", 1.1, {}, CLASSIC, is_overload=True),
    Case("Preemption", 0.8, PREEMPTS, CLASSIC),
    Case("Preemption", 0.9, PREEMPTS, CLASSIC),
    Case("Preemption", 1.1, PREEMPTS, CLASSIC, is_overload=True),
    Case("Fair preemption", 0.8, PREEMPTS, FAIR),
    # Preempted jobs run again from their start, and here that takes the load past the quota.
    Case("Fair preemption", 0.9, PREEMPTS, FAIR, is_overload=True, divisor=10),
)


def own_object(kind: str, name: str, **spec: object) -> Json:
    return {"apiVersion": CLUSTER_QUEUES.api_version, "kind": kind, "metadata": {"name": name}, "spec": spec}


def cluster_queue(name: str, cpus: int, **spec: object) -> Json:
    flavors = [{"name": "default", "resources": [{"name": "cpu", "nominalQuota": cpus}]}]
    groups = [{"coveredResources": ["cpu"], "flavors": flavors}]
    return own_object("ClusterQueue", name, namespaceSelector={}, resourceGroups=groups, **spec)


def manifests(preemption: dict[str, str]) -> str:
    queues = [cluster_queue(f"q{n}", CPUS_EACH, cohortName="all", preemption=preemption) for n in range(QUEUES)]
    return json.dumps({"apiVersion": "v1", "kind": "List", "items": [own_object("ResourceFlavor", "default"), *queues]})


def history(jobs: int, load: float) -> str:
    """Return a CSV file of Poisson arrivals that ask for `load` times the cohort's quota."""
    chance, now = random.Random(1), 1.7e9
    rate = load * QUEUES * CPUS_EACH / (sum(SIZES) / len(SIZES) * MEAN_RUN_SECONDS)
    lines = ["submitted,runtime,cpu,queue,user,priority"]
    for _ in range(jobs):
        now += chance.expovariate(rate)
        job = f"{chance.expovariate(1 / MEAN_RUN_SECONDS):.0f},{chance.choice(SIZES)},q{chance.randrange(QUEUES)}"
        lines.append(f"{datetime.fromtimestamp(int(now), UTC)},{job},u{chance.randrange(50)},{chance.randrange(3)}")
    return "\n".join(lines)


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main(most_jobs: int) -> int:
    rows, slowest = [], 0.0
    with tempfile.TemporaryDirectory() as folder:
        past, queues, config = Path(folder, "jobs.csv"), Path(folder, "queues.json"), Path(folder, "config.json")
        command = [sys.executable, "-m", "kueue", "simulate", str(past), f"-f{queues}", f"--config={config}", "-ojson"]
        for name, load, preemption, configuration, is_overload, divisor in CASES:
            jobs = most_jobs // divisor
            past.write_text(history(jobs, load))
            queues.write_text(manifests(preemption))
            config.write_text(json.dumps(configuration))
            began, spent = time.monotonic(), children_cpu_seconds()
            [result] = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)["results"]
            took, spent = time.monotonic() - began, children_cpu_seconds() - spent
            if not is_overload:
                slowest = max(slowest, spent / jobs)
            rows.append([name, f"{load:.0%}", f"{jobs:,}", f"{result['preemptions']:,}", f"{took:.1f}", f"{spent:.1f}"])
            print(f"{name} at {load:.0%}: {took:.1f} s, {spent:.1f} s of CPU", file=sys.stderr)
    print(table([f"{QUEUES} queues in a cohort", "load", "jobs", "preemptions", "seconds", "CPU seconds"], rows))
    return int(slowest > TARGET_SECONDS_A_JOB)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 100_000))
