"""These tests add small policies of their own to an engine, to check the hooks that a new policy would use."""

import ast
import math
import random
import re
import sys
from dataclasses import replace
from pathlib import Path

import pytest

import kueue.scheduler
from kueue.scheduler import Engine, LocalQueue, plugins, render
from kueue.scheduler.cache.invalidation import Cause
from kueue.scheduler.framework import Gate, Plugin
from kueue.scheduler.model.reasons import Behind, HeldBack, NoFit
from kueue.scheduler.queue.pending import SortGroup
from tests.scheduler.support.timed import cluster
from tests.scheduler.support.world import FAIR, World, pod_set, short
from tests.support import engines

STRICT = {"queueingStrategy": "StrictFIFO"}
PREEMPTS = {"preemption": {"withinClusterQueue": "LowerPriority", "reclaimWithinCohort": "Any"}}
REFUSED = HeldBack("its user is not allowed", kind="NotAllowed")


@pytest.fixture
def install(monkeypatch):
    """Give a function that adds plug-ins to the built-in ones, for every engine that is made afterwards."""
    return lambda *classes: monkeypatch.setattr(
        "kueue.scheduler.engine.plugin_classes", lambda: (*plugins.plugin_classes(), *classes)
    )


def user_of(workload):
    """In these tests, a Workload named ann-1 belongs to the user ann."""
    return short(workload.key).partition("-")[0]


class GatesAnn(Plugin):
    gate = Gate(REFUSED)

    def pre_enqueue(self, entry, queue):
        return self.gate if user_of(entry.workload) == "ann" else None

    def lift(self):
        self.gate = None
        self.queues.enqueue_again(list(self.queues.waiting))


@pytest.mark.parametrize("spec", [{}, STRICT], ids=["BestEffortFIFO", "StrictFIFO"])
def test_a_gated_workload_is_pending_blocks_nobody_and_starts_when_the_gate_is_lifted(install, spec):
    install(GatesAnn)
    world = cluster(a={"quota": 2, **spec})
    world.submit("ann-1", "a", 1, priority=9)
    world.submit("bob-1", "a", 1)
    assert (list(world.starts), world.why("ann-1")) == (["bob-1"], REFUSED)
    assert world.engine.queues.cluster_queue("a").counts.inadmissible == 1
    world.engine.plugin(GatesAnn).lift()
    assert world.run(0) == {"bob-1": 0, "ann-1": 0}


@pytest.mark.parametrize(("report", "reasons"), [(True, [REFUSED]), (False, [])])
def test_a_gate_is_reported_unless_it_asks_not_to_be(install, report, reasons):
    install(GatesAnn)
    world = World(cluster(a={"quota": 1}).engine)
    world.engine.plugin(GatesAnn).gate = Gate(REFUSED, report=report)
    world.submit("ann-1", "a", (pod_set({"cpu": 1}),))
    world.settle()
    assert [wait.reason for wait in world.waits] == reasons


class GivesAnnIdleQuota(GatesAnn):
    gate = Gate(HeldBack("it may use only idle quota"), idle_only=True)


def test_an_idle_only_gate_puts_a_workload_after_all_others_and_keeps_it_from_preempting(install):
    install(GivesAnnIdleQuota)
    world = cluster(a={"quota": 1, **PREEMPTS})
    for name, priority in (("bob-1", 0), ("ann-1", 9), ("bob-2", 0)):
        world.submit(name, "a", 1, runs=10, priority=priority)
    assert (world.run(100), world.evicted) == ({"bob-1": 0, "bob-2": 10, "ann-1": 20}, [])
    assert world.admits["ann-1"].idle_only


@pytest.mark.parametrize("classes", [(GatesAnn, GivesAnnIdleQuota), (GivesAnnIdleQuota, GatesAnn)])
def test_the_strictest_gate_wins_whatever_the_order_of_the_plug_ins(install, classes):
    install(*classes)
    world = cluster(a={"quota": 1})
    world.submit("ann-1", "a", 1)
    assert (world.starts, world.why("ann-1")) == ({}, REFUSED)


class OneAtATime(Plugin):
    """This policy lets each user run one Workload. It forgets to name the user in `equivalence_key`."""

    def permit(self, nomination):
        users = {user_of(running.workload) for running in nomination.queue.running.values()}
        return REFUSED if user_of(nomination.entry.workload) in users else None


class OneAtATimeByUser(OneAtATime):
    def equivalence_key(self, workload, queue):
        return {"user": user_of(workload)}


@pytest.mark.parametrize(("policy", "started"), [(OneAtATime, ["ann-1"]), (OneAtATimeByUser, ["ann-1", "bob-1"])])
def test_an_equivalence_key_keeps_one_refusal_from_holding_back_another_users_workload(install, policy, started):
    install(policy)
    world = cluster(a={"quota": 9})
    for name in ("ann-1", "ann-2", "ann-3", "bob-1"):
        world.submit(name, "a", 1)
    assert list(world.starts) == started
    assert world.engine.workloads.equivalence_class("ns/ann-2") is world.engine.workloads.equivalence_class("ns/ann-3")


def test_a_workload_that_is_not_permitted_is_told_why_and_is_tried_again_when_quota_is_released(install):
    install(OneAtATimeByUser)
    world = cluster(a={"quota": 9})
    world.submit("ann-1", "a", 1, runs=10)
    world.submit("ann-2", "a", 1)
    assert (world.why("ann-2").kind, render(world.why("ann-2"))) == ("NotAllowed", "its user is not allowed")
    assert world.run(100) == {"ann-1": 0, "ann-2": 10}


def test_a_strict_head_that_is_not_permitted_blocks_those_behind_it(install):
    install(OneAtATimeByUser)
    world = cluster(a={"quota": 9, **STRICT})
    for name in ("ann-1", "ann-2", "bob-1"):
        world.submit(name, "a", 1, runs=10)
    assert world.why("bob-1") == Behind("ns/ann-2")
    assert world.run(100) == {"ann-1": 0, "ann-2": 10, "bob-1": 10}


def test_a_workload_that_is_not_permitted_evicts_nobody(install):
    install(OneAtATimeByUser)
    world = cluster(a={"quota": 2, **PREEMPTS})
    for name, priority in (("bob-1", 0), ("ann-1", 5), ("ann-2", 5)):
        world.submit(name, "a", 1, priority=priority)
    assert (world.evicted, world.why("ann-2")) == ([], REFUSED)


class OrdersByUser(Plugin):
    def __init__(self, handle):
        super().__init__(handle)
        self.values = {"ann": 3.0, "bob": 1.0, "cat": 2.0, "dan": 2.0}

    def queue_sort_key(self, workload, queue):
        return SortGroup(user_of(workload), self.values[user_of(workload)])

    def set_value(self, user, value):
        self.values[user] = value
        for queue in self.cache.hierarchy.queues.values():
            queue.pending.set_sort_value(user, value)
            self.cache.invalidate(queue.root, Cause.HEADS_CHANGED)


def assert_positions(view, in_order):
    """Check every way of reading positions in the ClusterQueue `a` against a list of its Workloads."""

    def rows(positions):
        return [(each.workload, each.in_cluster_queue, each.in_local_queue) for each in positions]

    def count_ahead(index, local_queues):
        return sum(each.local_queue in local_queues for each in in_order[:index])

    expected = [(each, index, count_ahead(index, [each.local_queue])) for index, each in enumerate(in_order)]
    assert rows(view.position(each.key) for each in in_order) == expected
    for offset in range(len(in_order) + 1):
        assert rows(view.pending_in_cluster_queue("a", offset, 3)) == expected[offset : offset + 3]
        for key in ("ns/x", "ns/y", "ns/z"):
            its_own = [row for row in expected if row[0].local_queue == key]
            assert rows(view.pending_in_local_queue(key, offset, 3)) == its_own[offset : offset + 3]
    for index, each in enumerate(in_order):
        assert view.count_ahead(each.key, ["ns/x", "ns/z"]) == count_ahead(index, ["ns/x", "ns/z"])


@pytest.mark.parametrize("seed", range(6))
def test_sort_groups_that_cut_across_local_queues_decide_positions_and_the_order_of_admission(install, seed):
    install(OrdersByUser)
    rng, world = random.Random(seed), cluster(a={"quota": 1, **(STRICT if seed % 2 else {})})
    policy = world.engine.plugin(OrdersByUser)
    for name in "xyz":
        world.engine.set_local_queue(LocalQueue(f"ns/{name}", "a"))
    world.submit("bob-first", "a", 1, runs=1)
    for number in range(20):
        name = f"{rng.choice(list(policy.values))}-{number}"
        world.submit(name, rng.choice("xyz"), 1, runs=1, priority=rng.randrange(3))

    def in_order():
        waiting = world.engine.workloads.waiting.values()
        return sorted(waiting, key=lambda each: (policy.values[user_of(each)], -each.priority, each.queued_at))

    assert_positions(world.engine.workloads, before := in_order())
    policy.set_value("ann", 1.0)
    assert_positions(world.engine.workloads, after := in_order())
    assert after != before
    assert list(world.run(100)) == ["bob-first", *(each.uid for each in after)]


@pytest.mark.parametrize("options", [None, FAIR], ids=["classic", "fair"])
def test_the_sort_group_with_the_highest_value_is_preempted_first(install, options):
    install(OrdersByUser)
    world = cluster(options, a={"quota": 2, **PREEMPTS})
    for name, priority in (("ann-1", 5), ("bob-1", 0), ("cat-1", 9)):
        world.submit(name, "a", 1, priority=priority)
    assert world.evicted[0] == (0, "ann-1", "cat-1")


class SparesAnn(Plugin):
    def filter_victim(self, victim, queue, search):
        return user_of(victim) != "ann"


@pytest.mark.parametrize("options", [None, FAIR], ids=["classic", "fair"])
@pytest.mark.parametrize("victims_in", ["owner", "borrower"])
def test_a_filtered_victim_is_passed_over_even_if_the_preemptor_must_then_wait(install, options, victims_in):
    install(SparesAnn)
    world = cluster(
        options, owner={"quota": 2, "cohortName": "c", **PREEMPTS}, borrower={"quota": 0, "cohortName": "c"}
    )
    world.submit("ann-1", victims_in, 1)
    world.submit("bob-1", victims_in, 1, priority=5)
    world.submit("cat-1", "owner", 1, priority=9)
    world.submit("cat-2", "owner", 1, priority=9)
    assert (world.evicted, set(world.ends)) == ([(0, "bob-1", "cat-1")], {"ann-1", "cat-1"})
    assert isinstance(world.why("cat-2"), NoFit)


class OpeningTime(Plugin):
    """This policy admits nothing to a ClusterQueue before the time in its `opens-at` setting."""

    def __init__(self, handle):
        super().__init__(handle)
        self._requeue_at = {}  # By root cohort.

    def permit(self, nomination):
        return REFUSED if self.cache.now < nomination.queue.spec.settings.get("opens-at", 0) else None

    def on_denied(self, nomination, reason):
        self._requeue_at[nomination.queue.root] = nomination.queue.spec.settings["opens-at"]

    def next_deadline(self, root):
        return self._requeue_at.get(root, math.inf)

    def before_cycle(self, root):
        if self.next_deadline(root) <= self.cache.now:
            del self._requeue_at[root]
            self.cache.invalidate(root, Cause.ROOM_MADE)


def test_each_root_cohort_gets_a_turn_at_its_deadline_with_no_other_event_and_so_does_a_copy(install):
    install(OpeningTime)
    world = cluster(a={"quota": 1}, b={"quota": 1}, c={"quota": 1})
    for name, opens_at in (("a", 60), ("b", 30)):
        world.set_queue(replace(world.specs[name], settings={"opens-at": opens_at}))
    for name in "abc":
        world.submit(name, name, 1)
    assert world.engine.decide(0).wake_at == 30
    original, world.engine = world.engine, world.engine.copy()
    assert world.run(100) == {"c": 0, "b": 30, "a": 60}
    assert (world.engine.decide(100).wake_at, original.decide(0).wake_at) == (None, 30)


def test_a_new_module_in_the_plugins_package_is_registered_with_no_other_change(monkeypatch, request, tmp_path):
    source = "from kueue.scheduler.framework import Plugin\n\nclass NewPolicy(Plugin):\n    pass\n"
    (tmp_path / "new_policy.py").write_text(source)
    monkeypatch.setattr(plugins, "__path__", [*plugins.__path__, str(tmp_path)])
    request.addfinalizer(plugins.plugin_classes.cache_clear)
    plugins.plugin_classes.cache_clear()
    engine = Engine()
    new_policy = sys.modules.pop("kueue.scheduler.plugins.new_policy").NewPolicy
    assert isinstance(engine.plugin(new_policy), new_policy)


POLICY_WORDS = re.compile("backfill|budget|spending|drain|protect|admission_?fair|usage_based|settings", re.IGNORECASE)


def policy_names_in(source):
    """Return the names of policies in code. Comments and docstrings may mention them, as examples."""
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            node.value.value = ""
    code = ast.unparse(tree)
    return POLICY_WORDS.findall(code) + [each.__name__ for each in plugins.plugin_classes() if each.__name__ in code]


@pytest.mark.parametrize("module", ["engine.py", "loop.py", "cycle.py"])
def test_the_core_names_no_policy(module):
    source = Path(kueue.scheduler.__file__).with_name(module).read_text()
    assert policy_names_in(source) == []
    assert policy_names_in(source + "\nqueue.spec.budget") == ["budget"]


class MinimumWait(Plugin):
    """Gates each Workload until it has waited for the number of seconds in its queue's settings."""

    def _ready_at(self, entry, queue):
        return entry.workload.queued_at + queue.spec.settings.get("min-wait", 0)

    def _gated(self, root):
        entries = ((entry, queue) for queue in root.queues for entry in queue.pending.entries.values())
        return {each.workload.key: self._ready_at(each, queue) for each, queue in entries if not each.equivalence_class}

    def pre_enqueue(self, entry, queue):
        at = self._ready_at(entry, queue)
        return Gate(HeldBack(f"it may start at {at:.0f}", kind="TooNew")) if at > self.cache.now else None

    def next_deadline(self, root):
        return min(self._gated(root).values(), default=math.inf)

    def before_cycle(self, root):
        self.queues.enqueue_again([key for key, at in self._gated(root).items() if at <= self.cache.now])


def test_a_gate_with_a_deadline_lifts_on_time_and_follows_the_settings(install):
    install(MinimumWait)
    engine = engines.engine_of(engines.queue("a", 1, settings={"min-wait": 600}))
    engine.decide(0)
    engine.set_workload(engines.waiting("a/job"))
    assert engine.decide(1).wake_at == 600

    engine.set_cluster_queue(engines.queue("a", 1, settings={"min-wait": 1200}))
    result = engine.decide(2)
    assert ([render(each.reason) for each in result.decisions], result.wake_at) == (["it may start at 1200"], 1200)
    engine.decide(1200)
    assert list(engine.workloads.running) == ["a/job"]
