"""These tests check the limits on reading the record of runs."""

import asyncio
from types import SimpleNamespace

import orjson

from kueue.accounting.pages import RUNS_IN_A_PAGE, extended
from kueue.visibility import usage
from kueue.visibility.concurrency import MOST_FOR_A_USER
from tests.support.runs import run
from tests.support.states import FedClusterState


def query(state, after=0):
    return SimpleNamespace(
        user="ada", state=state, key="team/-", parameters={"since": 0, "until": 2**32, "after": after}
    )


def recorded(count):
    state, runs, page = FedClusterState(), [run(number) for number in range(count)], None
    state.runs.loaded = True
    while runs:
        page, taken = extended(page, runs)
        state.runs.pages[page.number], runs = page, runs[taken:]
    return state


async def test_a_long_list_comes_in_parts_that_hold_each_run_once():
    state = recorded(RUNS_IN_A_PAGE + 2)
    first = await usage.listed(query(state))
    late = run(RUNS_IN_A_PAGE + 2)
    state.runs.journal.unstored[late.identity] = late
    last = await usage.listed(query(state, first["continue"]))
    items = orjson.loads(orjson.dumps(first["items"] + last["items"]))
    assert [each["job"] for each in items] == [f"Job/a{number}" for number in range(RUNS_IN_A_PAGE + 3)]
    assert "continue" not in last


async def test_readers_past_the_limit_are_refused(monkeypatch):
    monkeypatch.setattr("kueue.kube.client.rate.SLICE_SECONDS", 0)
    asked = [usage.summed(query(recorded(1))) for _ in range(MOST_FOR_A_USER + 1)]
    *answered, refused = await asyncio.gather(*asked, return_exceptions=True)
    assert ({each["items"][0]["runs"] for each in answered}, refused.code) == ({1}, 429)
