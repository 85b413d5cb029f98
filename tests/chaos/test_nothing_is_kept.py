"""This test checks that the manager holds no reference to a Job that is gone. A soak shows that only in MiB."""

import asyncio
import gc
import random
import types

from kueue.api import names
from kueue.objects import builtin
from tests.simulation import clock
from tests.simulation.neighbours import start_neighbours
from tests.simulation.network import FaultRates, Link
from tests.simulation.replica import Replica, trimmed
from tests.simulation.store import Store
from tests.support import builders as b

_NOT_DATA = (type, types.ModuleType, asyncio.AbstractEventLoop, Link)


def reachable_texts(root, beside):
    seen, texts, left = {id(beside)}, set(), [root]
    while left:
        obj = left.pop()
        if isinstance(obj, str | bytes):
            texts.add(str(obj))
        elif id(obj) not in seen and not isinstance(obj, _NOT_DATA):
            seen.add(id(obj))
            if isinstance(obj, types.FunctionType):
                left += obj.__closure__ or ()
            else:
                left += [*gc.get_referents(obj), *(obj if isinstance(obj, dict) else ())]
    return texts


async def names_kept():
    store, chance = Store(), random.Random(0)
    start_neighbours(store, chance)
    for obj in (
        b.make(builtin.NAMESPACES, "ns"),
        b.flavor("f"),
        b.priority_class("high", 1),
        b.cluster_queue("a", {"f": {"cpu": 3}}, preemption={"withinClusterQueue": "LowerPriority"}),
        b.local_queue("main", "a", namespace="ns"),
    ):
        store.create(obj)
    replica = Replica(Link(store, chance, FaultRates(), print), fair=False)
    manager = asyncio.create_task(replica.run(0))

    def kept():
        """The record of runs is meant to outlive them, and has a limit of its own."""
        return [text for text in reachable_texts(replica.context, replica.context.state.runs) if "passing" in text]

    for number in range(30):  # Each is deleted after 6 s, whether it waits, runs, was preempted or has ended.
        labels = {names.PRIORITY_CLASS: "high"} if number % 3 == 2 else None
        options = {"cpu": chance.choice((1, 2)), "seconds": chance.choice((1, 3, None)), "labels": labels}
        name = f"passing-{number}" if 0 < number < 20 else f"edge-{number}"  # A loop may hold its latest key.
        store.create(b.job(name, namespace="ns", suspend=True, **options))
        asyncio.get_running_loop().call_later(6, store.delete, "Job", f"ns/{name}")
        await asyncio.sleep(1)
        if number == 10:
            meanwhile = kept()
    await asyncio.sleep(120)
    afterwards = kept()
    manager.cancel()
    return meanwhile, afterwards


def test_no_name_of_a_deleted_job_is_kept():
    with trimmed():
        meanwhile, afterwards = clock.run(names_kept())
    assert meanwhile
    assert afterwards == []
