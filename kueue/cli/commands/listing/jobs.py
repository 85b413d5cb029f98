"""This module has the `list workload` and `list pods` commands."""

import contextlib
import time
from collections.abc import AsyncIterator, Mapping
from dataclasses import dataclass

import click

from kueue.api.names import LONGEST_SUBMITTER
from kueue.api.resources import CLUSTER_QUEUES, LOCAL_QUEUES, WORKLOADS
from kueue.cli.client.session import all_namespaces_option, on_cluster
from kueue.cli.client.suggestions import jobs_and_workloads, names_of
from kueue.cli.groups import Command
from kueue.cli.output.printer import Printer, list_options, print_table
from kueue.cli.text import age, age_of, amounts
from kueue.client.cluster.kinds import ALIASES
from kueue.client.cluster.pods import PodQuery, pod_query
from kueue.client.cluster.session import Session, page_size
from kueue.client.cluster.targets import find_targets, workloads_of
from kueue.client.cluster.workloads import STATES, flavors_of, reason_of, request_of, state_of
from kueue.kube.client.errors import Forbidden, NotFound
from kueue.lifecycle.queues import LocalQueue
from kueue.lifecycle.workload import ADMITTED, FINISHED, Workload
from kueue.objects import Json, key_of
from kueue.objects.builtin import PODS
from kueue.objects.meta import owners_of

_HEADERS = (
    *("Name", "Job Type", "Job Name", "LocalQueue", "ClusterQueue"),
    *("Status", "Position in Queue", "Exec Time", "Age", "Starts In"),
)
_WIDE_HEADERS = ("Priority", "Request", "Flavor", "Reason")
_TABLE = "application/json;as=Table;v=v1;g=meta.k8s.io"


@dataclass(frozen=True, slots=True)
class WorkloadFilter:
    cluster_queues: Mapping[str, str]  # This maps each LocalQueue's key to its ClusterQueue.
    cluster_queue: str | None
    local_queue: str | None
    states: frozenset[str]
    submitter: str | None

    def cluster_queue_of(self, workload: Workload) -> str:
        return workload.cluster_queue or self.cluster_queues.get(workload.local_queue, "")

    def keeps(self, workload: Workload) -> bool:
        return (
            state_of(workload) in self.states
            and (not self.submitter or workload.submitter == self.submitter)
            and (not self.local_queue or workload.queue_name == self.local_queue)
            and (not self.cluster_queue or self.cluster_queue_of(workload) == self.cluster_queue)
        )


@click.command("workload", cls=Command, aliases=ALIASES[WORKLOADS])
@all_namespaces_option
@click.option(
    "-c",
    "--clusterqueue",
    metavar="NAME",
    help="List only the Workloads that run or wait in this ClusterQueue.",
    shell_complete=names_of(CLUSTER_QUEUES),
)
@click.option(
    "-q",
    "--localqueue",
    metavar="NAME",
    help="List only the Workloads of this LocalQueue.",
    shell_complete=names_of(LOCAL_QUEUES),
)
@click.option(
    "--for", "job", metavar="TYPE/NAME", help="List only the Workloads of this job.", shell_complete=jobs_and_workloads
)
@click.option("--mine", is_flag=True, help="List only the Workloads that you submitted.")
@click.option(
    "--status",
    type=click.Choice(["all", *STATES], case_sensitive=False),
    multiple=True,
    help="List only the Workloads in this state. Can be repeated. 'pending' includes stopped Workloads.",
)
@list_options
@on_cluster
async def workloads(
    session: Session,
    all_namespaces: bool,
    clusterqueue: str | None,
    localqueue: str | None,
    job: str | None,
    mine: bool,
    status: tuple[str, ...],
    labels: str,
    fields: str,
    printer: Printer,
) -> None:
    """List Workloads, with the position and the expected start of those that wait."""
    # Imported here, so that `list --help` and completion load neither asyncio nor pydantic.
    import asyncio

    from kueue.cli.output.forecasts import short_forecast
    from kueue.client.cluster import analysis, visibility

    namespace = session.scope(all_namespaces)
    states = set(STATES if not status or "all" in status else status) | ({"stopped"} if "pending" in status else set())
    submitter = await _as_submitter(session, namespace) if mine else None
    cluster_queues = await _cluster_queues(session, namespace)
    wanted = WorkloadFilter(cluster_queues, clusterqueue, localqueue, frozenset(states), submitter)
    found = (each async for each in _read(session, namespace, job, labels, fields) if wanted.keeps(each))
    if printer.wants_objects:
        return printer.objects(WORKLOADS, [each.obj async for each in found])
    rows: dict[str, list[object]] = {}
    workers = {}
    queues_with_waiting = set()
    async for workload in found:
        rows[workload.key] = _row(workload, wanted.cluster_queue_of(workload), printer.wide)
        workers[workload.key] = workload.cluster_name
        if state_of(workload) == "pending" and workload.local_queue in wanted.cluster_queues:
            queues_with_waiting.add(workload.local_queue)
    (positions, positions_error), (starts, starts_error) = await asyncio.gather(
        visibility.positions(session, queues_with_waiting), analysis.forecasts(session, queues_with_waiting)
    )
    for column, error in (("positions", positions_error), ("start times", starts_error)):
        if error and not isinstance(error, NotFound):
            session.warn(f"some {column} are unknown: {error}")
    headers = ("Namespace", *_HEADERS, *(_WIDE_HEADERS if printer.wide else ()))
    for key in positions.keys() & rows.keys():
        rows[key][headers.index("Position in Queue")] = positions[key]
    for key in starts.keys() & rows.keys():
        rows[key][headers.index("Starts In")] = short_forecast(starts[key].body)
    if any(workers.values()):
        headers = (*headers, "Worker")
        rows = {key: [*row, workers[key]] for key, row in rows.items()}
    first = 1 if namespace else 0
    return print_table(headers[first:], [row[first:] for row in rows.values()], namespace)


async def _as_submitter(session: Session, namespace: str) -> str:
    """Return the user's name as our webhook records it, and fail where nothing records it."""
    from kueue.client.cluster import access, analysis

    if not await analysis.serves_plans(session):
        # That is Kueue, or our manager with its visibility API off. Only the Workloads tell which.
        submitters = {Workload(each).submitter async for each in session.items(WORKLOADS, namespace)}
        if submitters == {""}:
            raise click.ClickException(
                "--mine: no Workload names its submitter, which the original Kueue does not record"
            )
    return (await access.user_name(session))[:LONGEST_SUBMITTER]


async def _cluster_queues(session: Session, namespace: str) -> dict[str, str]:
    with contextlib.suppress(Forbidden):
        queues = await session.list(LOCAL_QUEUES, namespace)
        return {key_of(each): LocalQueue(each).cluster_queue for each in queues}
    return {}


async def _read(session: Session, namespace: str, job: str | None, labels: str, fields: str) -> AsyncIterator[Workload]:
    of_job = None
    if job is not None:
        targets = await find_targets(session, job, all_namespaces=not namespace)
        of_job = {each.key: each for target in targets for each in await workloads_of(session, target)}
        if not (labels or fields):
            for workload in of_job.values():
                yield workload
            return
    async for obj in session.items(WORKLOADS, namespace, labels, fields):
        if of_job is None or key_of(obj) in of_job:
            yield Workload(obj)


def _row(workload: Workload, cluster_queue: str, wide: bool) -> list[object]:
    owners = owners_of(workload.obj)
    row: list[object] = [
        workload.namespace,
        workload.metadata["name"],
        ",".join(sorted({owner["kind"].lower() for owner in owners})),
        ",".join(sorted(owner["name"] for owner in owners)),
        workload.queue_name,
        cluster_queue,
        state_of(workload).upper(),
        "",
        _execution_time(workload, time.time()),
        age_of(workload.obj),
        "",
    ]
    if wide:
        row += [workload.priority, amounts(request_of(workload)), ",".join(flavors_of(workload)), reason_of(workload)]
    return row


def _execution_time(workload: Workload, now: float) -> str:
    if not workload.holds(ADMITTED):
        return ""
    return age((workload.since(FINISHED) if workload.finished else now) - workload.since(ADMITTED))


@click.command("pods", cls=Command, aliases=ALIASES[PODS])
@click.option(
    "--for",
    "job",
    required=True,
    metavar="TYPE/NAME",
    help="The job whose Pods to list. A Pod of a group selects the whole group.",
    shell_complete=jobs_and_workloads,
)
@all_namespaces_option
@list_options
@on_cluster
async def pods(session: Session, job: str, all_namespaces: bool, labels: str, fields: str, printer: Printer) -> None:
    """List a job's Pods."""
    targets = await find_targets(session, job, all_namespaces=all_namespaces)
    queries = [(await pod_query(session, target)).narrowed(labels, fields) for target in targets]
    if printer.wants_objects:
        return printer.objects(PODS, [pod for query in queries for pod in await query.read(session)])
    headers: list[str] = []
    rows = []
    for query in queries:
        async for table in _pod_tables(session, query):
            # The wide columns come last.
            headers = [each["name"] for each in table["columnDefinitions"] if printer.wide or not each["priority"]]
            kept = [row["cells"] for row in table["rows"] or () if query.keeps(row["object"])]
            rows += [[query.namespace, *cells] if all_namespaces else cells for cells in kept]
    return print_table(["Namespace", *headers] if all_namespaces else headers, rows, session.scope(all_namespaces))


async def _pod_tables(session: Session, query: PodQuery) -> AsyncIterator[Json]:
    """Yield the API server's own tables of the Pods, so that the columns are those of `kubectl get pods`."""
    parameters = {"labelSelector": query.labels, "fieldSelector": query.fields, "limit": str(page_size())}
    while True:
        table = await session.read(PODS.path(query.namespace), _TABLE, includeObject="Metadata", **parameters)
        yield table
        if not (token := table["metadata"].get("continue")):
            return
        parameters["continue"] = token
