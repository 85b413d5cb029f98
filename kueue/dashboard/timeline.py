"""Recent admissions and evictions, from the record of runs."""

import heapq
from collections import defaultdict
from collections.abc import Iterator, Sequence

from kueue.objects import Json
from kueue.objects.times import parse_time

BUCKETS = 60
LATEST = 25
_OF_A_RUN = ("namespace", "workload", "job", "user", "clusterQueue")


def timeline(runs: Sequence[Json], since: float, until: float) -> Json:
    """For each ClusterQueue, the counts in equal stretches of the period. And the latest events, newest first."""
    events = [event for run in runs for event in _events(run) if since <= event[0]]
    lanes: defaultdict[str, Json] = defaultdict(lambda: {"admitted": [0] * BUCKETS, "evicted": [0] * BUCKETS})
    for at, what, run in events:
        bucket = min(BUCKETS - 1, int((at - since) / (until - since) * BUCKETS))
        lanes[run["clusterQueue"]]["admitted" if what == "Admitted" else "evicted"][bucket] += 1
    latest = heapq.nlargest(LATEST, events, key=lambda event: (event[0], event[1] == "Admitted"))
    return {
        "since": since,
        "until": until,
        "lanes": [{"name": name, **lanes[name]} for name in sorted(lanes)],
        "events": [{"at": at, "what": what} | {name: run[name] for name in _OF_A_RUN} for at, what, run in latest],
    }


def _events(run: Json) -> Iterator[tuple[float, str, Json]]:
    yield parse_time(run["start"]), "Admitted", run
    if run["evicted"]:
        yield parse_time(run["end"]), run["cause"], run
