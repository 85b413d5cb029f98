"""This module has the `explain` command. It finds a job's Workloads, and prints the manager's explanations."""

import contextlib

import click

from kueue.analysis.explain.sentences import STRANGER, preemption_sentence
from kueue.api import names
from kueue.api.resources import WORKLOADS
from kueue.cli.client import analysis
from kueue.cli.client.kinds import kind_of
from kueue.cli.client.replies import Reply
from kueue.cli.client.session import Session, on_cluster
from kueue.cli.client.suggestions import jobs_and_workloads
from kueue.cli.client.targets import ClusterObject, parse_target, workloads_naming, workloads_of
from kueue.cli.commands.explain.unqueued import without_workload
from kueue.cli.groups import Command
from kueue.cli.output.forecasts import long_forecast
from kueue.cli.output.printer import Printer, output_options
from kueue.cli.text import say
from kueue.kube.client.errors import Forbidden, NotFound
from kueue.lifecycle.stored_messages import preemptor_of
from kueue.lifecycle.workload import Workload
from kueue.objects import Json, controller_of, key_of
from kueue.visibility.replies.what_if import WorkloadForecast

MOST_WORKLOADS = 5
_MOST_OWNERS = 5


@click.command(cls=Command)
@click.argument("written", metavar="TYPE/NAME", shell_complete=jobs_and_workloads)
@click.option(
    "--forecast/--no-forecast",
    default=None,
    help="Wait for a fresh forecast, or leave it out. By default the latest is shown, with its age.",
)
@output_options()
@on_cluster
async def explain(session: Session, written: str, forecast: bool | None, printer: Printer) -> None:
    """Say why a job is not running, when it will start, and what would start it now.

    A bare NAME is a Workload's. Of a job with many Workloads, the first five that are not running are explained.
    """
    job, workloads = await _find(session, written)
    workloads.sort(key=lambda each: (each.finished, each.admitted, each.key))
    unqueued = [] if workloads else [await without_workload(session, job)]
    shown = [each for each in workloads if not each.finished][:MOST_WORKLOADS] or workloads[:1]
    if not printer.wants_objects:
        say(f"{job}:")
    items = [await _explain(session, each, printer, len(workloads) > 1, forecast) for each in shown]
    for each in unqueued:
        _print(printer, each.summary, *each.details, each.change.summary if each.change else None)
        items.append({"metadata": {"name": job.name, "namespace": job.namespace}, **each.to_json()})
    if printer.wants_objects:
        printer.document({"apiVersion": "v1", "kind": "List", "items": items})


async def _find(session: Session, written: str) -> tuple[ClusterObject, list[Workload]]:
    """Find a job and its Workloads.

    A batch user may read Workloads but not Pods, Deployments or StatefulSets, so the job may have to be found by name
    in the Workloads' owner references.
    """
    resource, name = await parse_target(session, written, WORKLOADS)
    try:
        job = ClusterObject(resource, await session.get(resource, name))
        return job, await _workloads(session, job)
    except Forbidden as refusal:
        found = [] if resource == WORKLOADS else await workloads_naming(session, resource, name)
        if not found:
            hint = "" if resource == WORKLOADS else ", and no Workload names it as its owner"
            raise click.ClickException(f"{refusal}{hint}") from refusal
    metadata = {"name": name, "namespace": session.namespace}
    return ClusterObject(
        resource, {"apiVersion": resource.api_version, "kind": resource.kind, "metadata": metadata}
    ), found


async def _workloads(session: Session, job: ClusterObject) -> list[Workload]:
    """Find the Workloads of a job or of its nearest owner, since Pods and child jobs run on their owner's quota."""
    for _ in range(_MOST_OWNERS):
        if (found := await workloads_of(session, job)) or (owner := controller_of(job.obj)) is None:
            return found
        try:
            resource = await kind_of(session, owner)
            job = ClusterObject(resource, await session.get(resource, owner["name"], job.namespace))
        except (Forbidden, NotFound):
            break
    return []


async def _explain(
    session: Session, workload: Workload, printer: Printer, one_of_many: bool, forecast: bool | None
) -> Json:
    """Explain one Workload. The reason is printed first, because a fresh forecast can take a few seconds."""
    reply = await analysis.explanation(session, workload.key, forecast=forecast is None)
    explanation = reply.body
    details = await _with_preemptor_named(session, workload, explanation.details)
    document = reply.json | {"details": details}
    _print(printer, f"Workload {workload.metadata['name']}:" if one_of_many else "", explanation.summary, *details)
    start = explanation.forecast
    if forecast and explanation.position_in_cluster_queue is not None:
        fresh = await _fresh_forecast(session, workload)
        start, document["forecast"] = fresh.body, fresh.json
    _print(printer, long_forecast(start) if start else None, explanation.change.summary if explanation.change else None)
    return document


async def _fresh_forecast(session: Session, workload: Workload) -> Reply[WorkloadForecast]:
    forecasts, error = await analysis.forecasts(session, [workload.local_queue])
    missing = WorkloadForecast(unknown="Refused", message=str(error)) if error else WorkloadForecast(unknown="TooNew")
    return forecasts.get(workload.key) or Reply(missing, missing.to_json())


async def _with_preemptor_named(session: Session, victim: Workload, details: list[str]) -> list[str]:
    """Name a preemptor in another namespace, which the manager hides, if the user has the right to look it up."""
    if (key := await _preemptor_in_other_namespace(session, victim)) is None:
        return details
    anonymous, named = preemption_sentence(victim, STRANGER), preemption_sentence(victim, f"Workload {key}")
    return [named if detail == anonymous else detail for detail in details]


async def _preemptor_in_other_namespace(session: Session, victim: Workload) -> str | None:
    """Return the preemptor's key if it is in another namespace, and the user may list Workloads there."""
    preemptor = preemptor_of(victim)
    if not preemptor.job_uid:
        return None
    with contextlib.suppress(Forbidden):
        async for obj in session.items(WORKLOADS, labels=f"{names.JOB_UID}={preemptor.job_uid}"):
            if obj["metadata"]["uid"] == preemptor.uid and obj["metadata"]["namespace"] != victim.namespace:
                return key_of(obj)
    return None


def _print(printer: Printer, *lines: str | None) -> None:
    for line in () if printer.wants_objects else filter(None, lines):
        say(f"  {line}")
