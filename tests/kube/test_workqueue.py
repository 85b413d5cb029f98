"""These tests check the work queue's order, timers and backoff, and how the lazy lane yields to the urgent one."""

import asyncio
import logging
import time
from collections import Counter

from kueue.kube.client.errors import Conflict
from kueue.kube.runtime.lanes import Pacer
from kueue.kube.runtime.workqueue import WorkQueue
from tests.support.waiting import consistently, eventually


def recording(seen, **options):
    async def reconcile(key):
        seen.append(key)

    return WorkQueue("test", reconcile, **options)


async def test_a_key_waits_once_and_keys_run_in_order(spawn):
    seen, timings = [], []
    queue = recording(seen)
    queue.stats.on_done = lambda waited, took: timings.append(min(waited, took))
    for key in "abacb":
        queue.add(key)
    assert (queue.depth, queue.stats.adds) == (3, 3)
    spawn(queue.run())
    await eventually(lambda: queue.idle)
    assert (seen, queue.stats.outcomes) == (["a", "b", "c"], {"success": 3})
    assert len(timings) == 3 and min(timings) >= 0


async def test_a_changed_key_goes_ahead_of_a_sweep_and_cannot_starve_it(spawn):
    seen = []

    async def reconcile(key):
        seen.append(key)
        if len(seen) < 6:
            queue.add("news")

    queue = WorkQueue("test", reconcile)
    queue.sweep("abcde")
    assert (queue.depth, queue.idle) == (5, False)
    spawn(queue.run())
    await eventually(lambda: queue.idle)
    assert seen == ["a", "news", "b", "news", "c", "news", "d", "e"]


async def test_a_swept_key_that_keeps_changing_does_not_hold_up_the_sweep(spawn):
    seen = []

    async def reconcile(key):
        seen.append(key)
        if key == "a" and len(seen) < 5:
            queue.add("a")

    queue = WorkQueue("test", reconcile)
    queue.sweep("abc")
    spawn(queue.run())
    await eventually(lambda: queue.idle)
    assert seen == ["a", "a", "b", "a", "c", "a"]


async def test_workers_are_bounded_and_a_running_key_runs_again_only_afterwards(spawn):
    started, finish = [], asyncio.Event()

    async def reconcile(key):
        started.append(key)
        await finish.wait()

    queue = WorkQueue("test", reconcile, workers=2)
    spawn(queue.run())
    queue.add("a")
    await eventually(lambda: started == ["a"])
    for key in "aabc":
        queue.add(key)
    await eventually(lambda: len(started) > 1)
    await consistently(lambda: started == ["a", "b"], seconds=0.1)
    finish.set()
    await eventually(lambda: queue.idle)
    assert started == ["a", "b", "c", "a"]


async def test_the_earliest_timer_wins_and_none_rings_early(spawn):
    seen, began = [], time.monotonic()
    queue = recording(seen)
    spawn(queue.run())
    queue.add_after("never", float("inf"))
    for key, seconds in [("a", 3600), ("a", 0.05), ("a", 0.1), ("late", 3600)]:
        queue.add_after(key, seconds)
    await eventually(lambda: seen)
    assert time.monotonic() - began >= 0.05
    await consistently(lambda: seen == ["a"], seconds=0.1)


async def test_many_timers_all_ring_and_replaced_ones_do_not_pile_up(spawn):
    seen = []
    queue = recording(seen, workers=8)
    for step in range(10_000):
        queue.add_after("moved", 20_000 - step)
    assert len(queue._timers._heap) < 1100
    for number in range(3000):
        queue.add_after(str(number), 0.01)
    spawn(queue.run())
    await eventually(lambda: len(seen) == 3000)


async def test_failures_back_off_alone_and_conflicts_are_quiet(spawn, caplog):
    runs, began = Counter(), time.monotonic()

    async def reconcile(key):
        runs[key] += 1
        if key == "broken" and runs[key] <= 5:
            raise RuntimeError("broken")
        if key == "stale" and runs[key] <= 2:
            raise Conflict(409, "Conflict", "stale")
        return 0.01 if key == "periodic" and runs[key] <= 3 else None

    queue = WorkQueue("test", reconcile)
    for key in ("broken", "stale", "periodic"):
        queue.add(key)
    spawn(queue.run())
    await eventually(lambda: runs == {"broken": 6, "stale": 3, "periodic": 4})
    assert time.monotonic() - began >= 0.005 * 31
    assert queue.stats.outcomes == {"error": 5, "conflict": 2, "requeue_after": 3, "success": 3}
    assert {record.key for record in caplog.records if record.levelno >= logging.WARNING} == {"broken"}


async def test_lazy_work_waits_for_quiet_and_absorbs_changes_meanwhile(spawn):
    pacer, seen, finish = Pacer(quiet_seconds=0.02, trickle_per_second=1e-3), [], asyncio.Event()

    async def admit(_key):
        await finish.wait()

    urgent, lazy = WorkQueue("urgent", admit, urgent=pacer), recording(seen, pace=pacer, workers=4)
    spawn(urgent.run())
    spawn(lazy.run())
    urgent.add("admission")
    await eventually(lambda: urgent.stats.started)
    for _ in range(2):
        lazy.add("status")
        await consistently(lambda: not seen, seconds=0.05)
    finish.set()
    await eventually(lambda: lazy.idle)
    assert seen == ["status"]


async def test_under_endless_urgent_work_lazy_queues_trickle_in_turn(spawn):
    pacer, seen, began = Pacer(trickle_per_second=50), [], time.monotonic()
    with pacer.urgent():
        for name, workers in [("a", 8), ("b", 1)]:
            queue = recording(seen, pace=pacer, workers=workers)
            for number in range(5):
                queue.add(f"{name}{number}")
            spawn(queue.run())
        await eventually(lambda: len(seen) == 10)
    assert time.monotonic() - began >= 9 / 50
    assert {key[0] for key in seen[:4]} == {"a", "b"}
