"""This module has the `plan` command. It asks the manager for a plan, or makes one itself if none is served."""

import contextlib
import json
import time
from collections.abc import Iterator
from pathlib import Path

import click

from kueue.analysis.bounds import Refused
from kueue.analysis.forecast.run_times import RunTimes
from kueue.analysis.plan.comparison import plan as make_plan
from kueue.analysis.plan.findings import Finding
from kueue.analysis.plan.new_jobs import group_kind, label
from kueue.analysis.plan.proposal import MOST_OBJECTS, Proposer
from kueue.analysis.plan.request import ObjectList
from kueue.api import names, resources
from kueue.api.frameworks import FRAMEWORKS
from kueue.cli.client.session import on_cluster
from kueue.cli.commands.plan.capacity import capacity_findings
from kueue.cli.commands.plan.cluster_state import read_configuration, read_snapshot, read_spending
from kueue.cli.commands.plan.missing_classes import jobs_waiting_for
from kueue.cli.commands.plan.prerequisites import existing_prerequisites
from kueue.cli.commands.plan.prune import pruned
from kueue.cli.commands.plan.report import errors_in, print_plan
from kueue.cli.groups import Command, connection_flags
from kueue.cli.manifests import read_objects
from kueue.cli.output.printer import Printer, output_options
from kueue.client.cluster import analysis
from kueue.client.cluster.replies import Reply, read_reply
from kueue.client.cluster.routes import SCHEDULER, SCHEDULERS
from kueue.client.cluster.session import Session
from kueue.client.errors import NotServed
from kueue.jobs.registry import AdapterError, adapters_for
from kueue.kube.client.errors import Forbidden, NotFound
from kueue.objects import Json, Resource, annotations_of, dig, labels_of, make_key
from kueue.objects.builtin import NAMESPACES, PRIORITY_CLASSES
from kueue.objects.patches import merge_diff, merged
from kueue.visibility.replies.what_if import Plan

EVICTS, HAS_ERRORS = 2, 3
_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
_JOB_KINDS = {(each.group, each.kind): each for each in (*FRAMEWORKS.values(), resources.WORKLOADS)}
_KINDS = {
    (each.group, each.kind): each for each in (*resources.ALL, resources.TIME_WINDOWS, PRIORITY_CLASSES, NAMESPACES)
} | _JOB_KINDS
_SETTING_KINDS = _KINDS.keys() - _JOB_KINDS.keys()
_CLASS_KINDS = (resources.WORKLOAD_PRIORITY_CLASSES, PRIORITY_CLASSES)


@click.command(cls=Command)
@click.option(
    "-f",
    "--filename",
    "paths",
    multiple=True,
    required=True,
    type=click.Path(allow_dash=True),
    help="A manifest, a folder of manifests, or - for standard input. Can be repeated.",
)
@click.option("--strict", is_flag=True, help="Exit with 3 if the change would break a queue or strand a job.")
@click.option(
    "--prune",
    is_flag=True,
    help="Treat the files as the whole desired state: queues, flavors and the like that they lack count as deleted.",
)
@click.option(
    "--prune-selector", default="", metavar="SELECTOR", help="With --prune, delete only objects with these labels."
)
@click.option(
    "--client-side", is_flag=True, help="Make the plan on this machine. That is automatic under the original Kueue."
)
@click.option(
    "--config",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Read the manager's configuration from this file and not from its ConfigMap. This implies --client-side.",
)
@output_options()
@on_cluster
async def plan(
    session: Session,
    paths: tuple[str, ...],
    strict: bool,
    prune: bool,
    prune_selector: str,
    client_side: bool,
    config: Path | None,
    printer: Printer,
) -> None:
    """Preview what applying queues, cohorts, flavors or new jobs would do. Nothing is written.

    The exit status is 1 if no plan could be made, and 2 if a Workload would be evicted. With --strict, it is 3 if the
    plan has an error, whether or not a Workload would also be evicted.
    """
    if prune_selector and not prune:
        raise click.UsageError("--prune-selector needs --prune.")
    objects = await _objects_to_apply(session, read_objects(paths))
    new_jobs = [each for each in objects if group_kind(each) not in _SETTING_KINDS]
    request = ObjectList(
        items=objects,
        deleted=await pruned(session, objects, prune_selector) if prune else None,
        existing_jobs=await existing_prerequisites(session, new_jobs),
    )
    reply = None if client_side or config else await _from_manager(session, request)
    # A manager of version 0.1.0 ignores deletions and reports no findings, so its plan would pass any check.
    if reply is None or (reply.body.findings is None and (strict or prune)):
        reply = await _plan_client_side(session, request, config)
    reply = _with_findings(reply, await capacity_findings(session, objects))
    if printer.wants_objects:
        printer.document(reply.json)
    else:
        print_plan(reply.body, strict=strict)
    if strict and errors_in(reply.body):
        raise click.exceptions.Exit(HAS_ERRORS)
    if reply.body.total_evictions:
        raise click.exceptions.Exit(EVICTS)


async def _objects_to_apply(session: Session, given: list[Json]) -> list[Json]:
    """Return the objects as they would be stored, after the jobs that wait for a priority class that they create."""
    if len(given) > MOST_OBJECTS:
        raise click.ClickException(f"a plan takes at most {MOST_OBJECTS:,} objects, not {len(given):,}")
    objects = [obj for each in given if (obj := await _as_applied(session, each))]
    new_classes = [await _absent(session, objects, kind) for kind in _CLASS_KINDS]
    waiting = await jobs_waiting_for(session, *new_classes) if any(new_classes) else []
    if len(waiting) + len(objects) > MOST_OBJECTS:
        why = f"the {len(waiting):,} jobs that wait for a new priority class count too"
        raise click.ClickException(f"a plan takes at most {MOST_OBJECTS:,} objects, and {why}")
    return [*waiting, *objects]


def _with_findings(reply: Reply[Plan], more: list[Finding]) -> Reply[Plan]:
    lists: Json = {"warnings": [*reply.body.warnings, *(each.message for each in more)]}
    if reply.body.findings is not None:
        lists["findings"] = [*reply.json["findings"], *(each.to_json() for each in more)]
    return read_reply(Plan, reply.json | lists)


async def _as_applied(session: Session, obj: Json) -> Json | None:
    """Return the object as `kubectl apply` would leave it, or None for a job that exists already."""
    metadata, known = obj["metadata"], _KINDS.get(group_kind(obj))
    if known is None or known.namespaced:
        written = metadata["namespace"] = metadata.get("namespace") or session.namespace
        if known and connection_flags(click.get_current_context()).get("--namespace", written) != written:
            raise click.ClickException(f"{label(obj)} is in namespace {written}, not {session.namespace}")
    live = None
    if known and metadata.get("name"):
        resource = Resource(
            known.group, obj["apiVersion"].rpartition("/")[2], known.plural, known.kind, known.namespaced
        )
        with contextlib.suppress(Forbidden, NotServed):
            live = await session.find(resource, metadata["name"], metadata.get("namespace", ""))
    if live is None:
        metadata.pop("uid", None)  # A manifest that was saved from a cluster gets a new UID, and waits afresh.
        return {name: value for name, value in obj.items() if name != "status"}
    if group_kind(obj) in _JOB_KINDS:
        session.warn(f"{label(obj)} already exists, so the plan ignores its manifest")
        return None
    metadata["annotations"] = _applied_part(live, annotations_of(obj), "metadata", "annotations")
    metadata["labels"] = _applied_part(live, labels_of(obj), "metadata", "labels")
    spec = obj.get("spec") or {}
    return obj | {"spec": _applied_part(live, spec, "spec")} if isinstance(spec, dict) and "spec" in live else obj


async def _absent(session: Session, objects: list[Json], resource: Resource) -> list[str]:
    """Return the names of the objects of one kind that applying would create."""
    given = [each["metadata"].get("name") for each in objects if group_kind(each) == (resource.group, resource.kind)]
    with contextlib.suppress(Forbidden, NotServed):
        return [name for name in given if name and not await session.find(resource, name)]
    return []


def _applied_part(live: Json, given: Json, *path: str) -> Json:
    """Merge as `kubectl apply` does: keep fields that others set, and drop applied ones that the file now lacks."""
    last: Json = {}
    with contextlib.suppress(ValueError, AttributeError, TypeError):
        last = dict(dig(json.loads(annotations_of(live).get(_LAST_APPLIED, "{}")), *path) or {})
    return merged(merged(dig(live, *path) or {}, merge_diff(last, given)), given)


async def _from_manager(session: Session, request: ObjectList) -> Reply[Plan] | None:
    """Ask the manager for a plan, or return None if it makes none.

    A user who may not plan for the whole cluster may still plan new jobs through a LocalQueue.
    """
    try:
        try:
            return await analysis.plan(session, request)
        except Forbidden:
            if not (queue := next(_local_queues(request.items), None)):
                raise
            return await analysis.plan(session, request, queue)
    except Forbidden:
        # The API server forbids before it looks for the route, and the original Kueue's roles grant no plans.
        if await analysis.serves_plans(session):
            raise
    except NotFound as error:
        if not analysis.lacks_route(error):
            raise
    return None


def _local_queues(objects: list[Json]) -> Iterator[str]:
    for obj in (each for each in objects if group_kind(each) in _JOB_KINDS):
        name = labels_of(obj).get(names.QUEUE_NAME) or dig(obj, "spec", "queueName") or names.DEFAULT_LOCAL_QUEUE
        yield make_key(obj["metadata"]["namespace"], str(name))


async def _plan_client_side(session: Session, request: ObjectList, config: Path | None) -> Reply[Plan]:
    snapshot = await read_snapshot(session, await read_configuration(session, config))
    now = time.time()
    has_budgets = snapshot.budgets.of or any(names.BUDGET in annotations_of(each) for each in request.items)
    spending = await read_spending(session, snapshot, now) if has_budgets else None
    try:
        proposer = Proposer(snapshot, snapshot.config, adapters_for(snapshot.config.integrations, snapshot.find), now)
        reply = make_plan(
            snapshot,
            proposer,
            request.items,
            RunTimes.known_to(snapshot),
            now,
            spending=spending,
            deleted=request.deleted or (),
            existing_jobs=request.existing_jobs or (),
        )
    except (Refused, AdapterError) as refusal:
        raise click.ClickException(str(refusal)) from refusal
    head = {"kind": "Plan", "apiVersion": SCHEDULERS.api_version, "metadata": {"name": SCHEDULER}}
    return read_reply(Plan, head | reply)
