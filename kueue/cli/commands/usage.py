"""This module has the `usage` command, which reports from the manager's record of runs."""

import time
from collections.abc import Iterable, Sequence
from datetime import datetime
from itertools import compress

import click
from click.core import ParameterSource

from kueue.cli.client.session import all_namespaces_option, on_cluster
from kueue.cli.flag_values import entries, parse_duration
from kueue.cli.groups import Command
from kueue.cli.output import usage_tables as tables
from kueue.cli.output.budgets import print_budgets, write_budgets_as_csv
from kueue.cli.output.csv_rows import write_csv
from kueue.cli.output.printer import Printer, output_options, print_table
from kueue.client.cluster import history
from kueue.client.cluster.replies import Reply
from kueue.client.cluster.session import Session
from kueue.objects import Json
from kueue.objects.times import format_time, parse_time
from kueue.visibility.replies.usage import QueueBudget, Usage

DIMENSIONS = {
    "user": "user",
    "namespace": "namespace",
    "queue": "localQueue",
    "localqueue": "localQueue",
    "clusterqueue": "clusterQueue",
    "flavor": "flavor",
}
_CHOICES = f"{', '.join(DIMENSIONS)}, {tables.LABEL}KEY"
_WHEN = "A time ago, such as 7d or 90m, or a date, such as 2025-03-01 or 2025-03-01T08:00Z."


@click.command(cls=Command)
@click.option("--since", default="7d", show_default=True, metavar="WHEN", help=f"The start of the period. {_WHEN}")
@click.option("--until", metavar="WHEN", help="The end of the period. The default is now.")
@click.option(
    "--by", multiple=True, metavar="FIELDS", help=f"Group by one or more of: {_CHOICES}. The default is user."
)
@click.option("--resource", "resources", multiple=True, metavar="NAMES", help="Show only these resources.")
@click.option(
    "--runs", "each_run", is_flag=True, help="List each run. 'kueue simulate' can read this list as CSV or JSON."
)
@click.option(
    "--budgets", "only_budgets", is_flag=True, help="Show only the budgets. This is the way to get them as CSV."
)
@all_namespaces_option
@output_options("csv")
@on_cluster
async def usage(
    session: Session,
    since: str,
    until: str | None,
    by: Sequence[str],
    resources: Sequence[str],
    each_run: bool,
    only_budgets: bool,
    all_namespaces: bool,
    printer: Printer,
) -> None:
    """Show who held how much quota, for how long, and what is left of each budget. Deleted jobs count too.

    Without -A, other namespaces' work in the same ClusterQueues shows as one total.
    """
    now, fields, only = time.time(), _fields(by), entries(resources)
    if only_budgets:
        if (
            by
            or each_run
            or until
            or click.get_current_context().get_parameter_source("since") is not ParameterSource.DEFAULT
        ):
            raise click.UsageError(
                "--budgets shows the current period, so it takes no --since, --until, --by or --runs."
            )
        return await _show_budgets(session, session.scope(all_namespaces), only, printer)
    start, end = _parse_when("--since", since, now), _parse_when("--until", until, now) if until else int(now) + 1
    if start >= end:
        raise click.UsageError(
            f"The period is empty: it starts at {format_time(start)} and ends at {format_time(end)}."
        )
    if each_run and by:
        raise click.UsageError("--by cannot be used with --runs.")
    namespace = session.scope(all_namespaces)
    if each_run:
        return await _show_runs(session, namespace, start, end, only, printer)
    return await _show_usage(session, namespace, start, end, fields, only, printer)


async def _show_budgets(session: Session, namespace: str, only: Sequence[str], printer: Printer) -> None:
    budgets, as_json = _budgets_in(await history.budgets(session, namespace), only)
    if printer.form == "csv":
        write_budgets_as_csv(budgets)
    elif printer.wants_objects:
        printer.document({"kind": "Usage", "budgets": as_json})
    else:
        print_budgets(budgets, namespace)


async def _show_runs(
    session: Session, namespace: str, start: int, end: int, only: Sequence[str], printer: Printer
) -> None:
    reply = await history.runs(session, namespace, start, end)
    _warn_if_incomplete(session, reply.body.complete_since, start, "; leave out --runs to count their daily totals")
    _warn_of_unused(session, {each.resource for run in reply.body.items for each in run.resources}, only)
    wanted = [not only or any(each.resource in only for each in run.resources) for run in reply.body.items]
    runs = list(compress(reply.body.items, wanted))
    if printer.form == "csv":
        write_csv(tables.run_csv_rows(runs))
    elif printer.wants_objects:
        printer.document({"kind": "RunList", **_period(start, end), "items": [*compress(reply.json["items"], wanted)]})
    else:
        print_table(*tables.run_table(runs), namespace)


async def _show_usage(
    session: Session, namespace: str, start: int, end: int, fields: Sequence[str], only: Sequence[str], printer: Printer
) -> None:
    reply = await history.usage(session, namespace, start, end)
    _refuse_unrecorded_labels(reply.body, fields)
    _warn_if_incomplete(session, reply.body.complete_since, start)
    if reply.body.estimated:
        session.warn(
            "the period starts or ends within a day for which only totals are kept, so its share is estimated; "
            "for exact figures, start and end at midnight UTC, such as 2025-03-01T00:00Z"
        )
    _warn_of_unused(session, {each.resource for each in (*reply.body.items, *reply.body.others)}, only)
    rows = [row for row in tables.group_usage(reply.body, fields) if not only or row.resource in only]
    budgets, budgets_as_json = _budgets_in(reply, only)
    if printer.form == "csv":
        write_csv(tables.usage_csv_rows(rows, fields))
    elif printer.wants_objects:
        items = [row.to_json(fields) for row in rows]
        printer.document({"kind": "Usage", **_period(start, end), "items": items, "budgets": budgets_as_json})
    else:
        print_table(*tables.usage_table(rows, fields), namespace)
        if budgets:
            click.echo()
            print_budgets(budgets, namespace)


def _refuse_unrecorded_labels(usage: Usage, fields: Sequence[str]) -> None:
    """A label that nothing records would show as one row of work with no label, which looks like an answer."""
    recorded = {*(usage.label_keys or ()), *(key for item in usage.items for key in item.labels or ())}
    for key in (field.removeprefix(tables.LABEL) for field in fields if field.startswith(tables.LABEL)):
        if key not in recorded:
            known = f"; it records {', '.join(sorted(recorded))}" if recorded else ""
            raise click.ClickException(
                f"the manager does not record the label {key!r}{known}. Add it to integrations.labelKeysToCopy in the "
                "manager's configuration, and you can group the jobs that are submitted from then on."
            )


def _budgets_in(reply: Reply[Usage], only: Sequence[str]) -> tuple[list[QueueBudget], list[Json]]:
    """Return the budgets of the chosen resources, both as models and as the manager sent them."""
    wanted = [not only or each.resource in only for each in reply.body.budgets]
    return list(compress(reply.body.budgets, wanted)), list(compress(reply.json["budgets"], wanted))


def _period(start: int, end: int) -> Json:
    return {"since": format_time(start), "until": format_time(end)}


def _warn_if_incomplete(session: Session, complete_since: str | None, start: int, advice: str = "") -> None:
    if complete_since and parse_time(complete_since) > start:
        session.warn(f"the record no longer holds the runs that ended before {complete_since}{advice}")


def _warn_of_unused(session: Session, used: set[str], asked: Sequence[str]) -> None:
    if used and (unused := [name for name in asked if name not in used]):
        session.warn(f"no run in this period used {', '.join(unused)}; the runs used {', '.join(sorted(used))}")


def _fields(by: Iterable[str]) -> list[str]:
    fields = []
    for given in entries(by) or ["user"]:
        name = given.lower().replace("-", "")
        if given.startswith(tables.LABEL) and given != tables.LABEL:
            fields.append(given)
        elif name in DIMENSIONS:
            fields.append(DIMENSIONS[name])
        elif name != "resource":
            raise click.UsageError(f"--by: {name!r} is not one of {_CHOICES}.")
    # LocalQueues of different namespaces share names.
    return list(dict.fromkeys(each for field in fields for each in ("namespace",) * (field == "localQueue") + (field,)))


def _parse_when(flag: str, text: str, now: float) -> int:
    """Parse a date or a time ago. A date with no time zone is taken to be local time."""
    try:
        return max(0, int(datetime.fromisoformat(text).timestamp()))
    except (ValueError, OverflowError):
        if text[-1:].isalpha() and "-" not in text:
            return max(0, int(now - parse_duration(flag, text)))
    raise click.UsageError(f"{flag}: cannot read {text!r}. {_WHEN}")
