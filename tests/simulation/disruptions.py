"""This module plays what stops running jobs from outside: deletions, deactivation, node drains and dead nodes."""

import asyncio

from kueue.objects import dig
from kueue.sandbox.nodes import DEAD_NODE
from tests.simulation.neighbours import NODES
from tests.simulation.store import PROPAGATION_POLICIES

DISRUPTIONS = (*PROPAGATION_POLICIES, "deactivation", "dead node", "drained Pod")


async def disrupt(store, chance, seconds, note):
    """Cause up to three disruptions within so many seconds."""
    for _ in range(chance.choice((0, 1, 2, 3))):
        await asyncio.sleep(chance.uniform(0, seconds / 3))
        if disruption := _disrupt_once(store, chance):
            note(*disruption)


def _disrupt_once(store, chance):
    """Return what was done and to which object, or None if nothing was running."""
    match chance.choice(DISRUPTIONS):
        case "dead node":
            # The other node stays alive, so that new Pods can start.
            _set_and_maybe_undo(store, chance, "Node", NODES[0], _dead("true"), _dead(None))
            return "dead node", NODES[0]
        case "drained Pod":
            # No webhook is simulated, so its replacement starts beside it.
            if keys := list(store.objects["Pod"]):
                store.delete("Pod", key := chance.choice(keys))
                return "drained Pod", key
        case "deactivation":
            if keys := [key for key, each in store.objects["Workload"].items() if dig(each, "status", "admission")]:
                key = chance.choice(keys)
                _set_and_maybe_undo(store, chance, "Workload", key, _active(False), _active(True))
                return "deactivation", key
        case policy:
            if keys := [key for key, job in store.objects["Job"].items() if not job["spec"]["suspend"]]:
                store.delete("Job", key := chance.choice(keys), propagation=policy)
                return policy, key
    return None


def _set_and_maybe_undo(store, chance, kind, key, change, undo):
    def undo_if_there():
        if key in store.objects[kind]:
            store.patch(kind, key, undo)

    store.patch(kind, key, change)
    if chance.random() < 0.5:
        asyncio.get_running_loop().call_later(chance.uniform(0, 8), undo_if_there)


def _dead(value):
    return {"metadata": {"annotations": {DEAD_NODE: value}}}


def _active(value):
    return {"spec": {"active": value}}
