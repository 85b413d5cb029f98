"""TYPE/NAME arguments: a job of any kind, its Workloads and its Pods."""

from dataclasses import dataclass

import click

from kueue.api import names
from kueue.api.resources import WORKLOADS
from kueue.cli.kinds import find_kind
from kueue.cli.output import reference
from kueue.cli.session import Session
from kueue.lifecycle.workload import Workload
from kueue.objects import Json, Resource, dig
from kueue.objects.builtin import PODS
from kueue.objects.meta import owners_of


@dataclass(frozen=True, slots=True)
class Target:
    resource: Resource
    obj: Json

    @property
    def name(self) -> str:
        return str(self.obj["metadata"]["name"])

    @property
    def namespace(self) -> str:
        return str(self.obj["metadata"].get("namespace", ""))

    def __str__(self) -> str:
        return reference(self.obj)


async def parse_target(session: Session, written: str, bare: Resource | None) -> tuple[Resource, str]:
    """`bare` is the kind that a name with no type is taken for."""
    kind, slash, name = written.partition("/")
    if written and not slash and bare is not None:
        return bare, written
    if not kind or not name or "/" in name:
        raise click.UsageError(f"{written!r} is not of the form TYPE/NAME, such as job/train.")
    return await find_kind(session, kind), name


async def find_target(session: Session, written: str, bare: Resource | None = WORKLOADS) -> Target:
    resource, name = await parse_target(session, written, bare)
    return Target(resource, await session.get(resource, name))


async def find_targets(session: Session, written: str, *, all_namespaces: bool) -> list[Target]:
    if not all_namespaces:
        return [await find_target(session, written, None)]
    resource, name = await parse_target(session, written, None)
    return [Target(resource, obj) async for obj in session.items(resource, "", fields=f"metadata.name={name}")]


async def workloads_of(session: Session, job: Target) -> list[Workload]:
    if job.resource == WORKLOADS:
        return [Workload(await session.get(WORKLOADS, job.name, job.namespace))]
    uid = job.obj["metadata"]["uid"]
    if labelled := await session.list(WORKLOADS, job.namespace, labels=f"{names.JOB_UID}={uid}"):
        return [Workload(obj) for obj in labelled]
    # Prebuilt Workloads and those of Pod groups lack the label, and a Deployment's belong to its Pods.
    owners = {uid}
    if job.resource.group == "apps":
        owners |= {pod["metadata"]["uid"] for pod in await session.list(PODS, job.namespace, labels=own_selector(job))}
    return [
        Workload(obj)
        async for obj in session.items(WORKLOADS, job.namespace)
        if any(owner["uid"] in owners for owner in owners_of(obj))
    ]


async def unfinished_workloads_of(session: Session, job: Target) -> list[Workload]:
    """Fails for a job that has finished. Empty for one that has no Workload."""
    workloads = await workloads_of(session, job)
    unfinished = [each for each in workloads if not each.finished]
    if workloads and not unfinished:
        raise click.ClickException(f"{job} has finished")
    return unfinished


def own_selector(parent: Target) -> str:
    """The label selector of a Deployment or a StatefulSet."""
    selector = dig(parent.obj, "spec", "selector") or {}
    spellings = {"In": "{0} in ({1})", "NotIn": "{0} notin ({1})", "Exists": "{0}", "DoesNotExist": "!{0}"}
    terms = [f"{key}={value}" for key, value in selector.get("matchLabels", {}).items()]
    for each in selector.get("matchExpressions", ()):
        terms.append(spellings[each["operator"]].format(each["key"], ",".join(each.get("values", ()))))
    return ",".join(terms)
