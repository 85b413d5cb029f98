"""These tests set up on purpose the races that are too rare to leave to the seeds."""

import asyncio
import random
import time

from kueue.api import names
from kueue.audit import KINDS, Auditor
from kueue.controllers.admission.fences import FENCE
from kueue.controllers.jobs.charged_pods import FIRST_PODS_SECONDS
from kueue.kube.client.errors import Unreachable
from kueue.objects import annotations_of, builtin, dig
from tests.simulation import clock
from tests.simulation.network import FaultRates, Link
from tests.simulation.replica import Replica, trimmed
from tests.simulation.store import Store
from tests.support import builders


class Stage:
    """This is a simulated cluster whose one queue has room for one Job."""

    def __init__(self):
        self.store = Store()
        self.auditor = Auditor(lag=0)
        for resource in KINDS:
            self.auditor.relist(resource, [], 0)
        self.store.listeners.append(self._hear)
        for obj in (
            builders.make(builtin.NAMESPACES, "ns"),
            builders.flavor("f"),
            builders.priority_class("high", 1),
            builders.cluster_queue("a", {"f": {"cpu": 1}}, preemption={"withinClusterQueue": "LowerPriority"}),
            builders.local_queue("main", "a", namespace="ns"),
        ):
            self.store.create(obj)

    def _hear(self, event):
        if event.obj["kind"] in {resource.kind for resource in KINDS}:
            self.auditor.observe(event.obj, time.monotonic(), deleted=event.change == "DELETED")

    def start(self, link_class=Link, standby_seconds=0):
        link = link_class(self.store, random.Random(0), FaultRates(), print)
        link.manager = asyncio.create_task(Replica(link, fair=False).run(standby_seconds))
        return link

    async def submit(self, name, **labels):
        self.store.create(builders.job(name, labels=labels, namespace="ns", suspend=True))
        await asyncio.sleep(1)

    async def preempt(self):
        await self.submit("urgent", **{names.PRIORITY_CLASS: "high"})
        await asyncio.sleep(FIRST_PODS_SECONDS)  # The manager allows this long for the victim's Pods to appear.

    def running(self):
        return [key for key, job in self.store.objects["Job"].items() if not job["spec"]["suspend"]]

    def holders(self):
        workloads = self.store.objects["Workload"].values()
        return [
            each["metadata"]["ownerReferences"][0]["name"] for each in workloads if dig(each, "status", "admission")
        ]


def staged(story):
    with trimmed():
        clock.run(story())


class HoldsBackStarts(Link):
    held = None

    async def _write(self, call):
        if call.path.endswith("/jobs/first") and b'"suspend":false' in call.body:
            self.held = self.held or call
            raise Unreachable("timed out")
        return await super()._write(call)


def test_a_start_that_got_no_reply_cannot_land_once_the_quota_is_given_away():
    async def story():
        stage = Stage()
        link = stage.start(HoldsBackStarts)
        await stage.submit("first")
        await stage.preempt()
        link._land_unheard(link.held)
        assert stage.running() == ["ns/urgent"]

    staged(story)


def test_a_deleted_workload_is_not_let_go_while_a_start_may_land():
    async def story():
        stage = Stage()
        link = stage.start(HoldsBackStarts)
        await stage.submit("first")
        stage.store.delete("Workload", *stage.store.objects["Workload"])
        await asyncio.sleep(FIRST_PODS_SECONDS + 1)
        link._land_unheard(link.held)
        assert stage.running() == []

    staged(story)


def deaf_to(deaf_kind):
    """To the changes of the Job `first`, or of its Workload."""

    class Deaf(Link):
        async def _stream(self, kind, backlog):
            async for line in super()._stream(kind, backlog):
                if kind != deaf_kind or b'"ADDED"' in line or b'"name":"first"' not in line:
                    yield line

    return Deaf


def test_a_new_leader_that_has_not_seen_a_job_start_stops_it_before_it_frees_its_quota():
    async def story():
        stage = Stage()
        old = stage.start()
        stage.start(deaf_to("Job"), standby_seconds=2)
        await asyncio.sleep(0.5)
        await stage.submit("first")
        old.cut.set()
        await asyncio.sleep(1)
        await stage.preempt()
        assert (stage.running(), stage.auditor.ever()) == (["ns/urgent"], [])

    staged(story)


def test_a_new_leader_that_has_not_seen_an_admission_does_not_give_its_quota_again():
    async def story():
        stage = Stage()
        stage.store.patch("ClusterQueue", "a", {"spec": {"preemption": None}})
        old = stage.start()
        stage.start(deaf_to("Workload"), standby_seconds=3)
        await asyncio.sleep(0.5)
        await stage.submit("first")
        await stage.submit("urgent", **{names.PRIORITY_CLASS: "high"})
        old.cut.set()
        await asyncio.sleep(2)
        assert (stage.holders(), stage.auditor.ever()) == (["first"], [])

    staged(story)


def test_an_ordinary_preemption_needs_no_fence():
    async def story():
        stage = Stage()
        stage.start()
        await stage.submit("first")
        await stage.preempt()
        assert stage.running() == ["ns/urgent"]
        assert FENCE not in annotations_of(stage.store.get("Job", "ns/first"))

    staged(story)
