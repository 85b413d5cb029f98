"""Ordinary actions of users and administrators, after which running work must go on as it was."""

import pytest

from kueue.api import names
from kueue.controllers.unlabelled import MANAGED_NAMESPACES, UNSWEPT
from kueue.objects import annotations_of, builtin, labels_of
from tests.support import builders as b
from tests.support import pods
from tests.support.queueing import event, is_running, is_suspended
from tests.support.waiting import consistently

BY_LABEL = pytest.mark.manager_config({"managedJobsNamespaceSelector": {"matchLabels": {"batch": "on"}}})
UNLABELLED_WEBHOOKS = b.make(builtin.MUTATING_WEBHOOKS, "kueue-unlabelled-mutating-webhook-configuration")


async def test_a_priority_that_was_edited_by_hand_survives_a_change_of_leader(cluster):
    await cluster.queue(cpu=0)
    steady, changing = await cluster.create(*(b.priority_class(cluster.name(name), 10) for name in ("a", "b")))
    edited, following = [
        await cluster.workload_of(await cluster.create(b.job(name, labels={names.PRIORITY_CLASS: cluster.name(name)})))
        for name in ("a", "b")
    ]
    await cluster.patch(edited, {"spec": {"priority": 99}})
    await cluster.manager.stop()
    await cluster.patch(changing, {"value": 20})
    await cluster.manager.start(cluster.manager.overrides)
    await cluster.until(following, lambda now: now["spec"]["priority"] == 20)

    async def is_kept():
        return (await cluster.get(edited))["spec"]["priority"] == 99

    await consistently(is_kept)
    await cluster.patch(steady, {"value": 30})
    await cluster.until(edited, lambda now: now["spec"]["priority"] == 30)


async def test_a_default_queue_takes_a_pod_that_is_made_straight_after_it(cluster):
    await cluster.queue("default", cpu=0)
    assert pods.is_gated(await cluster.create(pods.pod("next", None)))


async def test_a_default_queue_that_is_made_in_an_outage_takes_the_jobs_made_since(cluster):
    await cluster.until(UNLABELLED_WEBHOOKS, lambda now: "kube-system" in annotations_of(now)[MANAGED_NAMESPACES])
    await cluster.manager.stop()
    await cluster.create(b.local_queue("default", "absent"))
    job = await cluster.create(b.job("early", None))
    await cluster.manager.start(cluster.manager.overrides)
    await cluster.until(job, is_suspended)


async def runs_on_once_swept(cluster, job):
    def is_swept(stored):
        is_covered = job["metadata"]["namespace"] in str(stored.get("webhooks"))
        return is_covered and UNSWEPT not in annotations_of(stored)

    await cluster.until(UNLABELLED_WEBHOOKS, is_swept)
    await event(cluster, job, "NotQueued")
    job = await cluster.get(job)
    assert names.QUEUE_NAME not in labels_of(job) and is_running(job)


@BY_LABEL
async def test_jobs_run_on_when_a_namespace_with_an_old_default_queue_becomes_managed(cluster):
    jobs = {}
    for name in ("first", "during-a-sweep", "in-an-outage", "by-configuration"):
        namespace = await cluster.new_namespace(name)
        await cluster.create(b.local_queue("default", "absent", namespace=namespace))
        jobs[name] = await cluster.create(b.job("old", None, namespace=namespace))

    async def manage(name):
        await cluster.patch(b.make(builtin.NAMESPACES, cluster.name(name)), {"metadata": {"labels": {"batch": "on"}}})

    await manage("first")
    await manage("during-a-sweep")
    await runs_on_once_swept(cluster, jobs["first"])
    await runs_on_once_swept(cluster, jobs["during-a-sweep"])

    await cluster.manager.stop()
    await manage("in-an-outage")
    await cluster.manager.start(cluster.manager.overrides)
    await runs_on_once_swept(cluster, jobs["in-an-outage"])

    await cluster.use_configuration({})
    await runs_on_once_swept(cluster, jobs["by-configuration"])
