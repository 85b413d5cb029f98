from functools import partial

import pytest

from tests.support.waiting import consistently, eventually


async def finds_nothing():
    return {}.get("admission")


async def only_asserts():
    assert {"a": 1}["a"] == 1


async def fails_its_assertion():
    assert {"a": 1}["a"] == 2


@pytest.mark.parametrize("check", [lambda: {}.get("a"), list, lambda: finds_nothing(), fails_its_assertion])
async def test_a_check_that_never_holds_fails(check):
    with pytest.raises(AssertionError):
        await eventually(check, timeout=0)


@pytest.mark.parametrize("check", [only_asserts, partial(only_asserts)])
async def test_a_check_that_only_asserts_holds(check):
    assert await eventually(check, timeout=0) is None


async def test_eventually_returns_the_first_true_result():
    results = iter([{}, {"phase": ""}, {"phase": "Running"}])
    assert await eventually(lambda: next(results)["phase"]) == "Running"


async def test_consistently_fails_when_the_check_stops_holding():
    results = iter([True, False])
    with pytest.raises(AssertionError):
        await consistently(lambda: next(results), seconds=60)
