"""These tests check the paging of the `pendingworkloads` routes."""

import asyncio

import orjson
import pytest

from kueue.visibility import pending
from kueue.visibility.refusal import RefusalError
from kueue.visibility.route import Query
from kueue.visibility.what_if import WhatIfService
from tests.support.builders import cluster_queue, flavor, local_queue, workload
from tests.support.states import FedClusterState

OFFSET, LIMIT = pending.PAGING
NAMES = [f"w{number:02}" for number in range(25)]


@pytest.mark.parametrize(
    ("parameter", "text", "expected"),
    [
        (LIMIT, None, 1000),
        (LIMIT, "", 1000),
        (LIMIT, "0", 0),
        (LIMIT, "-5", 0),
        (LIMIT, "+7", 7),
        (LIMIT, "100001", 100_000),
        (OFFSET, None, 0),
        (OFFSET, "-1", 0),
        (OFFSET, "9223372036854775807", 2**31 - 1),
    ],
)
def test_paging_out_of_range_counts_as_the_nearest_in_range(parameter, text, expected):
    assert parameter.read(text) == expected


@pytest.mark.parametrize("text", ["ten", "1.5", "1e3", "1_000", " 1", "1\n", "٣", "9" * 5000])
def test_paging_that_is_no_number_is_refused_by_name(text):
    with pytest.raises(RefusalError, match=r"^offset must be a whole number, not .{3,45}$") as raised:
        OFFSET.read(text)
    assert raised.value.code == 400


@pytest.fixture
def state(monkeypatch):
    monkeypatch.setattr(pending, "SLICE", 10)
    state = FedClusterState()
    state.put(flavor("f"), cluster_queue("all", {"f": {"cpu": 0}}), local_queue("main", "all"), *map(workload, NAMES))
    return state


@pytest.fixture(
    params=[(pending.in_cluster_queue, "all"), (pending.in_local_queue, "team/main")], ids=["cluster", "local"]
)
def names(request, state):
    answer, key = request.param

    async def read(offset=0, limit=1000):
        reply = orjson.loads(
            orjson.dumps(
                await answer(Query(state, key, {"offset": offset, "limit": limit}, WhatIfService(state, state.config)))
            )
        )
        return [item["metadata"]["name"] for item in reply["items"]]

    return read


@pytest.mark.parametrize(("offset", "limit"), [(0, 0), (0, 10), (0, 11), (3, 20), (5, 1000), (25, 5), (2**31 - 1, 5)])
async def test_a_page_in_slices_is_the_same_page(names, offset, limit):
    assert await names(offset, limit) == NAMES[offset : offset + limit]


@pytest.mark.parametrize("leaving", [NAMES[:4], NAMES[7:10], NAMES[:10]])
async def test_a_long_page_misses_nobody_when_those_ahead_leave_meanwhile(state, names, leaving):
    for name in leaving:
        asyncio.get_running_loop().call_soon(state.drop, workload(name))
    assert await names() == NAMES


@pytest.mark.parametrize("moved", ["w02", "w09"])
async def test_a_long_page_lists_everyone_once_when_one_moves_back_meanwhile(state, names, moved):
    asyncio.get_running_loop().call_soon(state.put, workload(moved, priority=-1))
    assert await names() == NAMES
