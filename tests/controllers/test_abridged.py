"""The manager keeps abridged Jobs and Workloads. These tests check that what it writes is whole all the same."""

import pytest

from kueue.api import names
from kueue.api.resources import WORKLOADS
from kueue.controllers.multikueue.connection import Connection
from kueue.controllers.runtime.informers import Informers
from kueue.controllers.runtime.whole_objects import WholeObjects, is_abridged
from kueue.controllers.runtime.writer import Writer
from kueue.jobs.abridged import OMITTED, abridge_job
from kueue.kube.client.errors import Conflict
from kueue.kube.runtime.tasks import first_of
from kueue.lifecycle.actions import Create, Edit
from kueue.objects import key_of
from kueue.objects.builtin import JOBS
from kueue.objects.patches import clone
from tests.support import builders as b
from tests.support.bulky import NOTE, bulk_of, with_bulk
from tests.support.queueing import active_check, answer_check, is_running, is_suspended, waits_with


def template_of(workload):
    return workload["spec"]["podSets"][0]["template"]


async def test_templates_stay_whole_through_an_edit_a_check_a_start_and_a_stop_and_cost_no_read(cluster):
    check = await active_check(cluster, "slow")
    queue = await cluster.queue(cpu=0, admissionChecksStrategy={"admissionChecks": [{"name": check}]})
    job = await cluster.create(with_bulk(b.job("big")))
    workload = await waits_with(cluster, await cluster.workload_of(job), "cpu")
    assert bulk_of(template_of(workload)) == bulk_of(job["spec"]["template"])
    reads = [each.get("objectRef", {}) for each in cluster.manager_requests() if each["verb"] == "get"]
    assert not {"jobs", "workloads"} & {
        each["resource"] for each in reads if each.get("namespace") == cluster.namespace
    }

    job = await cluster.patch(job, {"spec": {"template": {"metadata": {"annotations": {NOTE: "second " * 100}}}}})
    bulk = bulk_of(job["spec"]["template"])
    await cluster.until(workload, lambda now: bulk_of(template_of(now)) == bulk)

    await cluster.patch(queue, {"spec": {"resourceGroups": with_one_cpu(queue)}})
    await cluster.condition(workload, "QuotaReserved")
    update = {"name": "main", "annotations": {NOTE: bulk[0]}}
    await answer_check(cluster, workload, check, "Ready", podSetUpdates=[update])
    assert bulk_of((await cluster.until(job, is_running))["spec"]["template"]) == bulk
    assert (await cluster.get(workload))["metadata"]["uid"] == workload["metadata"]["uid"]

    await cluster.patch(workload, {"spec": {"active": False}})
    await cluster.condition(workload, "QuotaReserved", "False")
    assert bulk_of((await cluster.until(job, is_suspended))["spec"]["template"]) == bulk
    assert bulk_of(template_of(await cluster.get(workload))) == bulk


def with_one_cpu(queue):
    groups = clone(queue["spec"]["resourceGroups"])
    groups[0]["flavors"][0]["resources"][0]["nominalQuota"] = 1
    return groups


async def test_a_job_that_is_not_at_hand_is_read_in_its_own_version_and_an_abridged_one_is_never_written(cluster):
    informers = Informers(cluster.client)
    informers.add(JOBS), informers.add(WORKLOADS)
    whole, writer = WholeObjects(cluster.client, informers), Writer(cluster.client, informers, None)
    job = await cluster.create(with_bulk(b.job("big", queue=None, suspend=True)))
    job = await cluster.condition(job, "Suspended")
    abridge_job(short := clone(job))
    assert is_abridged(short)
    assert (await whole.of(short))["spec"] == job["spec"]

    workload = b.workload("copy", namespace=cluster.namespace)
    workload["spec"]["podSets"][0]["template"] = short["spec"]["template"]
    for write in (Create(workload), Edit(job, short)):
        with pytest.raises(ValueError, match="made from an abridged object"):
            await writer.send(write)

    await cluster.patch(job, {"metadata": {"labels": {"edited": "yes"}}})
    with pytest.raises(Conflict):
        await whole.of(short)


async def test_a_connection_to_a_worker_keeps_the_copies_of_workloads_abridged(cluster):
    copy = b.workload("copy", labels={names.ORIGIN: cluster.namespace})
    copy["spec"]["podSets"][0]["template"] = with_bulk(b.job("big"))["spec"]["template"]
    copy = await cluster.create(copy)
    connection = Connection("worker", cluster.client, cluster.client, cluster.namespace, (), None, None)
    await first_of(connection.copies.run(), connection.copies.synced.wait())
    [container] = template_of(connection.copies.get(key_of(copy)))["spec"]["containers"]
    assert container.keys() == {"name", "image", "resources", OMITTED}
