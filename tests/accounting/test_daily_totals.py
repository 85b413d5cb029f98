"""The daily totals that old runs become, and the pages that the first release stored."""

import json
import random
from pathlib import Path

import pytest

from kueue.accounting import pages, totals
from kueue.accounting.pages import Page
from kueue.accounting.record import Record
from kueue.accounting.run import Held
from kueue.accounting.spending import Accountant
from kueue.accounting.totals import TotalsPage, with_page
from kueue.analysis.usage import Sums
from kueue.scheduler import DAY
from tests.support.runs import run

MARCH_1 = 1_740_787_200
HOUR = 3600


def totalled(runs, runs_in_a_page):
    """Return a record that holds the runs only as totals, which have been through their stored form."""
    record, newest = Record(lambda _: {}), None
    for number, first in enumerate(range(0, len(runs), runs_in_a_page), 1):
        page = pages.extended(None, runs[first : first + runs_in_a_page])[0]
        page = Page(number, page.first_end, page.last_end, page.body)
        newest = TotalsPage.read(with_page(newest, page).content())
        record.totals[newest.first_page] = newest
    return record


def sums_of(record, since, until):
    sums = Sums(since, until)
    for total in record.daily_totals(since):
        sums.add_total(total, (total.user,))
    for _, runs in record.parts(since, until):
        for each in runs:
            sums.add(each, (each.user,))
    return sums


@pytest.mark.parametrize("seed", range(5))
def test_the_totals_of_any_whole_days_equal_the_sums_of_their_runs(seed, monkeypatch):
    monkeypatch.setattr(totals, "_FULL_BYTES", 3000)
    chance, runs = random.Random(seed), []
    for number in range(120):
        # Odd times keep the runs' ends off midnight, where a run counts for both days and its total for one.
        start, seconds = chance.randrange(1, 6 * DAY, 2), chance.choice((0, 60, 5 * HOUR, DAY, 4 * DAY + 2))
        held = (Held("spot", "cpu", 4000, chance.choice((0, 1000)), 3000), Held("spot", "gpu", 1, 0, 1))
        whose = {"user": chance.choice(("ada", "grace")), "evicted": chance.random() < 0.3}
        runs.append(run(number, start=start, seconds=seconds, held=held[: chance.randint(1, 2)], **whose))
    record, listed = totalled(runs, 10), Record(lambda _: {})
    listed.pages["all"] = pages.extended(None, runs)[0]
    assert 1 < len(record.totals) < 12
    for first in range(11):
        for last in range(first + 1, 12):
            from_totals, from_runs = (sums_of(each, first * DAY, last * DAY) for each in (record, listed))
            assert from_totals.entries(["user"]) == [pytest.approx(each) for each in from_runs.entries(["user"])]
            assert not from_totals.is_estimate


def test_a_period_that_cuts_a_totalled_day_is_marked_as_an_estimate_and_its_parts_add_up():
    record = totalled([run(0, start=HOUR, seconds=HOUR), run(1, start=4 * HOUR, seconds=HOUR)], 2)
    halves = sums_of(record, 0, 2 * HOUR), sums_of(record, 2 * HOUR, DAY)
    assert [(each.is_estimate, each.entries(["user"])[0]["resourceSeconds"]) for each in halves] == [
        (True, 1800),
        (True, 5400),
    ]
    assert not sums_of(record, 1, 6 * HOUR).is_estimate


def test_the_totals_of_a_full_page_of_long_runs_by_different_users_fit_in_a_config_map():
    noise = random.Random(1)
    runs = [
        run(
            n,
            start=noise.randrange(30 * DAY),
            seconds=noise.randrange(3 * DAY, 30 * DAY),
            user=noise.randbytes(16).hex(),
        )
        for n in range(pages.RUNS_IN_A_PAGE)
    ]
    held = (
        tuple(Held("spot", f"r{n}", size := noise.randrange(10**9), size // 3, size) for n in range(4)) for _ in runs
    )
    page, _ = pages.extended(None, [each._replace(held=next(held)) for each in runs])
    assert len(TotalsPage.read(with_page(None, page).content()).body) * 3 / 4 < 2**20


def test_the_pages_that_0_1_0_wrote_open_whole_and_keep_their_usage_as_totals():
    """That release's code wrote the file. It had dropped a first page of two runs, and carried what they spent."""
    stored = json.loads(Path(__file__).with_name("pages_of_0_1_0.json").read_text(encoding="utf-8"))
    record = Record(lambda _: {})
    record.pages = {each["data"]["number"]: Page.read(each) for each in stored}
    assert [page.content() for page in record.in_order()] == stored
    assert [each for page in record.in_order() for each in page.runs()] == [
        run(n, start=MARCH_1 + n * 12 * HOUR, seconds=(n + 1) * HOUR, cpus=2, borrowed=n % 2, user="adá")._replace(
            limit=DAY if n % 2 else None
        )
        for n in range(2, 6)
    ]

    def figures():
        spent = Accountant(record).prepare({"team/main": MARCH_1}, MARCH_1 + 9 * DAY)()["team/main"]["cpu"]
        [used] = sums_of(record, MARCH_1, MARCH_1 + 9 * DAY).entries(["user"])
        return spent / 1000 / HOUR, used["resourceSeconds"] / HOUR, used["runs"], record.totals_complete_since

    expected = (2 * 21, 2 * 18, 4, MARCH_1 + DAY + 3 * HOUR)
    assert figures() == expected
    record.totals["first"] = with_page(None, record.pages["2"])
    assert figures() == expected  # As after a crash between the write of the totals and the reuse of the page.
    del record.pages["2"]
    assert figures() == expected
