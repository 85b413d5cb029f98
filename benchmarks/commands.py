"""Time `kubectl kueue list` and `explain` on a small sandbox cluster, start-up included.

Then give the cluster a backlog, and let a crowd of distinct users run `explain` at the same moment.
"""

import asyncio
import compileall
import contextlib
import os
import resource
import statistics
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from subprocess import DEVNULL, PIPE
from typing import NamedTuple

import click
import uvloop

import kueue
from benchmarks.rig import FLAVOR, in_flight
from kueue.api.resources import CLUSTER_QUEUES, LOCAL_QUEUES, RESOURCE_FLAVORS, WORKLOADS
from kueue.objects.builtin import JOBS
from kueue.sandbox.installation import Installation
from kueue.sandbox.process import until
from kueue.sandbox.programs import program
from kueue.sandbox.workers import start_cluster
from tests.support import builders
from tools.markdown import table

RUNNING, WAITING = 2, 8
GROUP = "researchers"
COMMANDS = {
    **{
        f"kubectl {arguments}": ("kubectl", *arguments.split())
        for arguments in (
            "kueue list workload",
            "kueue list localqueue",
            f"kueue explain job/job-{RUNNING}",
            "get workloads",
        )
    },
    # No command that sends a request can be quicker than this.
    "Python, importing only aiohttp": (sys.executable, "-c", "import gc; gc.disable(); import aiohttp; gc.freeze()"),
}


class Outcome(NamedTuple):
    seconds: float
    error: str | None


class Bench:
    """This fills one namespace, whose users have only the shipped user role, and runs their commands."""

    def __init__(self, installation: Installation, namespace: str) -> None:
        self._access, self._client, self._namespace = installation.access, installation.client, namespace

    async def fill(self) -> None:
        namespace, flavor = self._namespace, f"{FLAVOR}-{self._namespace}"
        role = ("--clusterrole=kueue-batch-user-role", f"--group={GROUP}", f"--namespace={namespace}")
        await self._access.kubectl("create", "rolebinding", GROUP, *role)
        await self._client.create(RESOURCE_FLAVORS, builders.flavor(flavor))
        await self._client.create(CLUSTER_QUEUES, builders.cluster_queue(namespace, {flavor: {"cpu": RUNNING}}))
        await self._client.create(LOCAL_QUEUES, builders.local_queue("main", namespace, namespace=namespace))
        for number in range(RUNNING + WAITING):
            await self._client.create(JOBS, builders.job(f"job-{number}", namespace=namespace))
        await self._until_waiting(WAITING)

    async def time_commands(self, runs: int) -> list[list[str]]:
        """Return a row for each command. They take turns, so that a slow spell of the machine falls on all of them."""
        user = self._access.user_kubeconfig("ann", [GROUP])
        wall: dict[str, list[float]] = {title: [] for title in COMMANDS}
        cpu: dict[str, list[float]] = {title: [] for title in COMMANDS}
        for title, command in [*COMMANDS.items()] * runs:
            before = _cpu_of_ended_children()
            outcome = await self._run(user, command)
            if outcome.error is not None:
                raise click.ClickException(f"{title} failed: {outcome.error}")
            wall[title].append(outcome.seconds)
            cpu[title].append(_cpu_of_ended_children() - before)
        return [[title, *(f"{statistics.median(each[title]):.2f}" for each in (wall, cpu))] for title in COMMANDS]

    async def crowd(self, users: int, backlog: int) -> list[Outcome]:
        """Each user asks about another Workload at the back of the queue, where an explanation takes longest."""

        async def add(number: int) -> None:
            workload = builders.workload(f"w-{number}", cpu=f"{1000 + number % 1000}m", namespace=self._namespace)
            await self._client.create(WORKLOADS, workload)

        await in_flight(add, range(backlog))
        await self._until_waiting(WAITING + backlog)
        asked = {
            self._access.user_kubeconfig(f"user-{number}", [GROUP]): f"w-{(-1 - number) % backlog}"
            for number in range(users)
        }
        return await asyncio.gather(*(self._run(user, ("kubectl", "kueue", "explain", asked[user])) for user in asked))

    async def _until_waiting(self, count: int) -> None:
        async def are_counted() -> bool:
            queue = await self._client.get(LOCAL_QUEUES, f"{self._namespace}/main")
            return bool(queue.get("status", {}).get("pendingWorkloads") == count)

        await until(are_counted, f"{count} Workloads to wait")

    async def _run(self, kubeconfig: Path, command: Sequence[str]) -> Outcome:
        folders = Path(sys.executable).parent, (await program("kubectl")).parent
        variables = {
            "KUBECONFIG": str(kubeconfig),
            "KUBECACHEDIR": str(self._access.folder / "kubectl-cache"),
            "PATH": os.pathsep.join(map(str, folders)),
        }
        began = time.monotonic()
        process = await asyncio.create_subprocess_exec(
            *command, f"--namespace={self._namespace}", env=os.environ | variables, stdout=DEVNULL, stderr=PIPE
        )
        _, stderr = await process.communicate()
        return Outcome(time.monotonic() - began, stderr.decode().strip() if process.returncode else None)


def _cpu_of_ended_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


async def measure(installation: Installation, namespace: str, runs: int, users: int, backlog: int) -> str:
    bench = Bench(installation, namespace)
    await bench.fill()
    times = table(("Command", "Median (s)", "Its CPU (s)"), await bench.time_commands(runs))
    outcomes = await bench.crowd(users, backlog)
    errors = [each.error for each in outcomes if each.error is not None]
    seconds = [each.seconds for each in outcomes]
    row = [users, backlog, users - len(errors), f"{statistics.median(seconds):.1f}", f"{max(seconds):.1f}"]
    crowd = table(("Users at once", "Backlog", "Succeeded", "Median (s)", "Slowest (s)"), [list(map(str, row))])
    return "\n\n".join((times, crowd, *sorted(set(errors))))


async def on_fresh_cluster(runs: int, users: int, backlog: int) -> str:
    async with contextlib.AsyncExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="kueue-benchmark-")))
        _, manager = await start_cluster(stack, folder, float("inf"))
        await manager.wait_until_serving()
        return await measure(manager.installation, "default", runs, users, backlog)


@click.command(help=__doc__)
@click.option("--runs", type=click.IntRange(1), default=9, show_default=True, help="Runs of each command.")
@click.option("--users", type=click.IntRange(1), default=30, show_default=True, help="Users who ask at once.")
@click.option("--backlog", type=click.IntRange(1), default=5000, show_default=True, help="Workloads that then wait.")
def main(runs: int, users: int, backlog: int) -> None:
    compileall.compile_dir(kueue.__path__[0], quiet=1)  # pip does this at an install, and a checkout may lack it.
    click.echo(uvloop.run(on_fresh_cluster(runs, users, backlog)))


if __name__ == "__main__":
    main()
