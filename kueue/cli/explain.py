"""`explain`."""

import click

from kueue.api import names
from kueue.api.resources import LOCAL_QUEUES, WORKLOADS
from kueue.cli import answers
from kueue.cli.commands import Command
from kueue.cli.kinds import kind_of
from kueue.cli.output import Printer, output_options
from kueue.cli.session import Session, on_cluster
from kueue.cli.suggestions import jobs_and_workloads
from kueue.cli.targets import Target, find_target, workloads_of
from kueue.cli.text import say
from kueue.kube.errors import ApiError, Forbidden, NotFound
from kueue.lifecycle.workload import Workload
from kueue.objects import Json, annotations_of, controller_of, dig, labels_of, make_key
from kueue.spelling import nearest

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
    job = await find_target(session, written)
    workloads = sorted(await _workloads(session, job), key=lambda each: (each.finished, each.admitted, each.key))
    shown = [each for each in workloads if not each.finished][:MOST_WORKLOADS] or workloads[:1]
    if not printer.wants_objects:
        say(f"{job}:")
    items = [await _explain(session, each, printer, len(workloads) > 1, forecast) for each in shown]
    if not workloads:
        items = [await _without_workload(session, job)]
        _print(printer, items[0]["summary"], *items[0]["details"], dig(items[0], "change", "summary"))
    if printer.wants_objects:
        printer.document({"apiVersion": "v1", "kind": "List", "items": items})


async def _workloads(session: Session, job: Target) -> list[Workload]:
    """A job's Pods and child jobs are paid for by its Workload."""
    for _ in range(_MOST_OWNERS):
        if (found := await workloads_of(session, job)) or (owner := controller_of(job.obj)) is None:
            return found
        try:
            resource = await kind_of(session, owner)
            job = Target(resource, await session.get(resource, owner["name"], job.namespace))
        except (Forbidden, NotFound):
            break
    return []


async def _explain(
    session: Session, workload: Workload, printer: Printer, one_of_many: bool, forecast: bool | None
) -> Json:
    """The reason is printed at once, since a fresh forecast of a long queue takes a few seconds."""
    reply = await answers.explanation(session, workload.key, forecast=forecast is None)
    _print(
        printer, f"Workload {workload.metadata['name']}:" if one_of_many else "", reply["summary"], *reply["details"]
    )
    if forecast and "positionInClusterQueue" in reply:
        items, error = await answers.forecasts(session, [workload.local_queue])
        missing = {"unknown": "Refused", "message": str(error)} if error else {"unknown": "TooNew"}
        reply["forecast"] = items.get(workload.key, missing)
    if "forecast" in reply:
        _print(printer, answers.long_forecast(reply["forecast"]))
    _print(printer, dig(reply, "change", "summary"))
    return reply


def _print(printer: Printer, *lines: str | None) -> None:
    for line in () if printer.wants_objects else filter(None, lines):
        say(f"  {line}")


async def _without_workload(session: Session, job: Target) -> Json:
    queue = labels_of(job.obj).get(names.QUEUE_NAME)
    reply: Json = {"metadata": {"name": job.name, "namespace": job.namespace}, "state": "NotQueued", "details": []}
    if not queue:
        queues = [each["metadata"]["name"] for each in await session.list(LOCAL_QUEUES, job.namespace)]
        near, meant = _near_miss(job.obj)
        there = f"LocalQueues here: {', '.join(queues[:10])}." if queues else "This namespace has no LocalQueue."
        step = f"create it again with the label {names.QUEUE_NAME}={meant or (queues or ['NAME'])[0]}"
        return reply | {
            "reason": "MisspeltLabel" if near else "NoQueueLabel",
            "summary": f"It has no Workload, because it has no label {names.QUEUE_NAME}. No queue holds it back.",
            "details": [*([near] if near else ()), there],
            "change": {"summary": f"To queue it, {step}.", "steps": [], "victims": 0},
        }
    return reply | {
        "reason": "NoWorkload",
        "summary": "It has no Workload.",
        "details": [await _why_none(session, job, queue)],
    }


def _near_miss(job: Json) -> tuple[str, str]:
    """A sentence on what may have been meant as the queue's label, and its value."""
    labels = labels_of(job)
    alike = [key for key in labels if key.lower().replace("_", "-").rpartition("/")[2] in ("queue", "queue-name")]
    others = [key for key in labels if key not in (names.PRIORITY_CLASS, names.MAX_EXEC_TIME)]
    if key := nearest(names.QUEUE_NAME, others, 0.85) or next(iter(alike), None):
        return f"Its label {key} looks like a misspelling of that.", labels[key]
    if value := annotations_of(job).get(names.QUEUE_NAME):
        return "It has that as an annotation, and it must be a label.", value
    if value := dig(job, "spec", "template", "metadata", "labels", names.QUEUE_NAME):
        return "Its Pod template has that label, and the job itself must.", value
    return "", ""


async def _why_none(session: Session, job: Target, queue: str) -> str:
    """The manager says what it would make of the job if it were new."""
    if prebuilt := (labels_of(job.obj) | annotations_of(job.obj)).get(names.PREBUILT_WORKLOAD):
        there = await session.find(WORKLOADS, prebuilt, job.namespace)
        return (
            f"It names the prebuilt Workload {prebuilt}, which {'it does not own yet' if there else 'does not exist'}."
        )
    try:
        reply = await answers.plan(session, [job.obj], make_key(job.namespace, queue))
    except ApiError as error:
        return f"The manager says: {error}."
    if reply["ignored"]:
        return "Its kind is not in integrations.frameworks, so it runs outside every queue."
    if reply["jobs"][0]["outcome"] == "NotQueued":
        return str(reply["jobs"][0]["message"])
    return "It is due one. If none comes, the manager is behind or was refused: see the job's events."
