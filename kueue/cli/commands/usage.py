"""`usage`."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime

import click
from click.core import ParameterSource

from kueue.cli.client import visibility
from kueue.cli.client.session import Session, all_namespaces_option, on_cluster
from kueue.cli.flag_values import entries, parse_duration
from kueue.cli.groups import Command
from kueue.cli.output import budgets
from kueue.cli.output.csv_rows import hours, unit_of, write_csv
from kueue.cli.output.printer import Printer, output_options, print_table
from kueue.cli.text import age, amounts
from kueue.objects import Json
from kueue.objects.times import format_time, parse_time
from kueue.quantity import format_amount, is_in_bytes, to_amount

DIMENSIONS = {
    "user": "user",
    "namespace": "namespace",
    "queue": "localQueue",
    "localqueue": "localQueue",
    "clusterqueue": "clusterQueue",
    "flavor": "flavor",
}
OTHERS, UNKNOWN = "<others>", "<unknown>"
_FIGURES = ("runs", "evictions", "resourceSeconds", "borrowedSeconds")
_OF_A_RUN = (
    "namespace",
    "workload",
    "job",
    "user",
    "localQueue",
    "clusterQueue",
    "priority",
    "pods",
    "maximumExecutionSeconds",
)
_OF_ITS_LIFE = ("submitted", "start", "end", "cause", "evicted")
_WHEN = "A time ago, such as 7d or 90m, or a date, such as 2025-03-01 or 2025-03-01T08:00Z."


@click.command(cls=Command)
@click.option("--since", default="7d", show_default=True, metavar="WHEN", help=f"The period's start. {_WHEN}")
@click.option("--until", metavar="WHEN", help="Its end. By default, now.")
@click.option(
    "--by", multiple=True, metavar="FIELDS", help=f"Group by these: {', '.join(DIMENSIONS)}. By default, user."
)
@click.option("--resource", "resources", multiple=True, metavar="NAMES", help="Only these resources.")
@click.option("--runs", "each_run", is_flag=True, help="List each run. 'kueue simulate' reads its CSV and JSON.")
@click.option(
    "--budgets", "only_budgets", is_flag=True, help="Show only the budgets. CSV holds one table, so it needs this."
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
                "--budgets shows the present period, so it takes no --since, --until, --by or --runs."
            )
        namespace = session.scope(all_namespaces)
        return budgets.show(budgets.of(await budgets.read(session, namespace), only), printer, namespace)
    start, end = _parse_when("--since", since, now), _parse_when("--until", until, now) if until else int(now) + 1
    if start >= end:
        raise click.UsageError(
            f"The period is empty: it starts at {format_time(start)} and ends at {format_time(end)}."
        )
    if each_run and by:
        raise click.UsageError("--by does not go with --runs.")
    namespace = session.scope(all_namespaces)
    reply = await visibility.history(session, namespace, "runs" if each_run else "usage", start, end)
    if (complete := reply.get("completeSince")) and parse_time(complete) > start:
        advice = "; without --runs, their daily totals are counted" if each_run else ""
        session.warn(f"the record no longer holds the runs that ended before {complete}{advice}")
    if reply.get("estimated"):
        session.warn(
            "the period begins or ends within a day that is kept only as totals, so that day is counted in proportion; "
            "for exact figures give midnights in UTC, such as 2025-03-01T00:00Z"
        )
    if each_run:
        items = [
            run for run in reply["items"] if not only or any(each["resource"] in only for each in run["resources"])
        ]
    else:
        items = [row for row in regrouped(reply, fields) if not only or row["resource"] in only]
    _warn_of_unused(session, reply, only)
    left = budgets.of(reply.get("budgets", []), only)
    if printer.form == "csv":
        write_csv(run_csv_rows(items) if each_run else _usage_sheet(items, fields))
    elif printer.wants_objects:
        period = {"since": format_time(start), "until": format_time(end)}
        printer.document({"kind": reply["kind"], **period, "items": items} | ({} if each_run else {"budgets": left}))
    else:
        print_table(*(_run_table(items) if each_run else _usage_table(items, fields)), namespace)
        if left:
            click.echo()
            budgets.show(left, printer, namespace)
    return None


def _warn_of_unused(session: Session, reply: Json, asked: Sequence[str]) -> None:
    items = (*reply["items"], *reply.get("others", ()))
    used = sorted({each["resource"] for item in items for each in item.get("resources", [item])})
    if used and (unused := [name for name in asked if name not in used]):
        session.warn(f"no run in this period used {', '.join(unused)}; they used {', '.join(used)}")


def _fields(by: Iterable[str]) -> list[str]:
    words = [word.lower().replace("-", "") for word in entries(by)] or ["user"]
    if odd := [word for word in words if word not in DIMENSIONS and word != "resource"]:
        raise click.UsageError(f"--by: {odd[0]!r} is not one of {', '.join(DIMENSIONS)}.")
    fields = [DIMENSIONS[word] for word in words if word in DIMENSIONS]
    # LocalQueues of different namespaces share names.
    return list(dict.fromkeys(each for field in fields for each in ("namespace",) * (field == "localQueue") + (field,)))


def _parse_when(flag: str, text: str, now: float) -> int:
    """A date with no zone is in the user's own."""
    try:
        return max(0, int(datetime.fromisoformat(text).timestamp()))
    except (ValueError, OverflowError):
        if text[-1:].isalpha() and "-" not in text:
            return max(0, int(now - parse_duration(flag, text)))
    raise click.UsageError(f"{flag}: cannot read {text!r}. {_WHEN}")


def regrouped(reply: Json, fields: Sequence[str]) -> list[Json]:
    """By resource, and then the heaviest first."""
    sums: defaultdict[tuple[str, ...], Counter[str]] = defaultdict(Counter)
    totals: Counter[str] = Counter()
    for item in (*reply["items"], *reply["others"]):
        key = (*(item.get(field, OTHERS) or UNKNOWN for field in fields), item["resource"])
        sums[key].update({figure: item[figure] for figure in _FIGURES})
        totals[item["resource"]] += item["resourceSeconds"]
    rows = [
        dict(zip((*fields, "resource"), key, strict=True))
        | {figure: figures[figure] for figure in _FIGURES}
        | {"share": figures["resourceSeconds"] / (totals[key[-1]] or 1)}
        for key, figures in sums.items()
    ]
    return sorted(rows, key=lambda row: (row["resource"], -row["resourceSeconds"], [row[field] for field in fields]))


def _usage_table(rows: list[Json], fields: Sequence[str]) -> tuple[list[str], list[list[object]]]:
    headers = [*fields, "resource", "hours", "share", "borrowed", "runs", "evictions"]
    return headers, [
        [
            *(row[field] for field in fields),
            row["resource"] + (" (GiB)" if is_in_bytes(row["resource"]) else ""),
            f"{hours(row, 'resourceSeconds'):.2f}",
            f"{row['share']:.0%}",
            f"{hours(row, 'borrowedSeconds'):.2f}",
            row["runs"],
            row["evictions"],
        ]
        for row in rows
    ]


def _usage_sheet(rows: list[Json], fields: Sequence[str]) -> Iterable[Sequence[object]]:
    yield [*fields, "resource", "unit", "hours", "borrowedHours", "share", "runs", "evictions"]
    for row in rows:
        figures = (hours(row, "resourceSeconds"), hours(row, "borrowedSeconds"), row["share"])
        names = (row[field] for field in (*fields, "resource"))
        yield [*names, unit_of(row["resource"]), *(round(each, 6) for each in figures), row["runs"], row["evictions"]]


def _total(run: Json, figure: str) -> Counter[str]:
    total: Counter[str] = Counter()
    for each in run["resources"]:
        total[each["resource"]] += to_amount(each["resource"], each[figure])
    return +total


def _flavors(run: Json) -> str:
    return " ".join(sorted({each["flavor"] for each in run["resources"]}))


def _run_table(runs: list[Json]) -> tuple[list[str], list[list[object]]]:
    headers = ["namespace", "job", "user", "localqueue", "flavors", "amount", "borrowed", "start", "length", "cause"]
    return headers, [
        [
            *(run["namespace"], run["job"] or run["workload"], run["user"] or UNKNOWN, run["localQueue"]),
            *(_flavors(run), amounts(_total(run, "amount")), amounts(_total(run, "borrowed"))),
            *(run["start"], age(parse_time(run["end"]) - parse_time(run["start"])), run["cause"]),
        ]
        for run in sorted(runs, key=lambda run: run["start"])
    ]


def run_csv_rows(runs: list[Json]) -> Iterable[Sequence[object]]:
    resources = sorted({each["resource"] for run in runs for each in run["resources"]} - {"pods"})
    yield [*_OF_A_RUN, *_OF_ITS_LIFE, "flavors", "borrowed", *resources]
    for run in runs:
        total = _total(run, "amount")
        cells = [run.get(field, "") for field in (*_OF_A_RUN, *_OF_ITS_LIFE)]
        held = (format_amount(name, total[name]) for name in resources)
        yield [*cells, _flavors(run), amounts(_total(run, "borrowed")), *held]
