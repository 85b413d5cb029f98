"""What budgets have spent, from the record of runs."""

import random
from collections import Counter

import pytest

from kueue.accounting import pages, totals
from kueue.accounting.counting import Budgets
from kueue.accounting.record import Record
from kueue.accounting.spending import Accountant
from kueue.scheduler import Engine
from kueue.scheduler.model.inputs import Budget
from tests.support.runs import run

STARTS = {"shared": 2000, "team/main": 5000, "other/main": 0}


def store(record, runs, most_pages):
    """As the leader would, through the stored form."""
    while runs:
        page, taken = pages.extended(next(reversed(record.in_order()), None), runs)
        if page.number not in record.pages and len(record.pages) == most_pages:
            grown = totals.with_page(record.totals.get("only"), record.pages.pop(min(record.pages)))
            record.totals["only"] = totals.TotalsPage.read(grown.content())
        record.pages[page.number] = pages.Page.read(page.content())
        runs = runs[taken:]


def by_the_second(runs):
    spent = Counter()
    for each in runs:
        for queue in STARTS.keys() & {each.cluster_queue, f"{each.namespace}/{each.local_queue}"}:
            spent[queue] += each.held[0].amount * sum(at >= STARTS[queue] for at in range(each.start, each.end))
    return spent


@pytest.mark.parametrize("seed", range(5))
def test_each_second_of_a_period_counts_once_wherever_its_run_is_kept(seed, monkeypatch):
    monkeypatch.setattr(pages, "RUNS_IN_A_PAGE", 4)
    monkeypatch.setattr(totals, "DAY", 1000)  # Periods begin with a day.
    chance, record, ended, unwritten = random.Random(seed), Record(lambda _: {}), [], []
    accountant, unstored = Accountant(record), record.journal.unstored
    for number in range(80):
        now, seconds = 500 + 100 * number, chance.randrange(400)
        whose = {"namespace": chance.choice(["team", "other", "third"]), "limit": chance.choice([None, 600])}
        ended.append(run(number, start=now - seconds, seconds=seconds, cpus=chance.randint(1, 8), **whose))
        unwritten.append(unstored.setdefault(ended[-1].identity, ended[-1]))
        if chance.random() < 0.6 or len(unwritten) == 3:
            store(record, unwritten, most_pages=4)
            unwritten = []
            # A standby forgets what is stored only later.
            for each in list(record.recently_stored()) if chance.random() < 0.5 or len(unstored) > 5 else ():
                unstored.pop(each.identity, None)
        spent = accountant.prepare(STARTS, now)()
        assert Counter({queue: each.get("cpu", 0) for queue, each in spent.items()}) == by_the_second(ended)
    assert record.complete_since > max(STARTS.values())
    assert list(record.in_order()[-1].runs())[-1] in ended


def test_runs_are_worth_a_write_once_they_have_spent_a_hundredth_of_a_budget():
    budgets = Budgets(Engine(), Record(lambda _: {}))
    budgets.note("team/main", Budget({"cpu": 15_000_000, "memory": 0}))
    assert not budgets.is_worth_storing(run(cpus=1000, namespace="other"))
    assert [budgets.is_worth_storing(run(seconds=60)) for _ in range(3)] == [False, False, True]
    budgets.note_storing()
    assert not budgets.is_worth_storing(run(seconds=60))
