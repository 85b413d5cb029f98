"""These tests follow preemptions, admission checks and the execution limit from the decision to the job's return."""

from kueue.api import names
from kueue.objects import dig
from kueue.objects.conditions import find_condition, is_true
from tests.support import builders as b
from tests.support.queueing import active_check, answer_check, event, is_running, is_suspended, usage_reaches

LOWER = {"withinClusterQueue": "LowerPriority"}


async def urgent_job(cluster, name="urgent", **options):
    await cluster.create(b.priority_class(cluster.name("high"), 100))
    return await cluster.create(b.job(name, labels={names.PRIORITY_CLASS: cluster.name("high")}, **options))


async def test_a_victim_is_told_who_preempted_it_and_runs_again_afterwards(cluster):
    await cluster.queue(cpu=2, preemption=LOWER)
    victim = await cluster.create(b.job("victim", cpu=2))
    await cluster.until(victim, lambda job: dig(job, "status", "ready"))
    urgent = await cluster.until(await urgent_job(cluster, cpu=2), is_running)
    preemptor, evicted = await cluster.workload_of(urgent), await cluster.workload_of(victim)
    preempted = find_condition(evicted, "Preempted")
    assert preempted["reason"] == "InClusterQueue"
    assert preemptor["metadata"]["uid"] in preempted["message"]
    assert preemptor["metadata"]["name"] in (await event(cluster, victim, "Stopped"))["message"]
    assert evicted["status"]["schedulingStats"]["evictions"] == [
        {"reason": "Preempted", "underlyingCause": "", "count": 1}
    ]
    assert "admission" not in evicted["status"]
    assert is_true(evicted, "Requeued")
    assert (await cluster.get(victim))["spec"] == victim["spec"]
    await event(cluster, preemptor, "PreemptedWorkload")
    await cluster.finish(urgent)
    await cluster.until(victim, is_running)
    assert not is_true(await cluster.get(evicted), "Evicted")


async def test_a_preempted_job_that_is_moved_runs_in_its_new_queue(cluster):
    await cluster.queue(cpu=1, preemption=LOWER)
    await cluster.queue("spare", cpu=1)
    victim = await cluster.until(await cluster.create(b.job("victim")), is_running)
    await cluster.until(await urgent_job(cluster), is_running)
    await cluster.patch(victim, {"metadata": {"labels": {names.QUEUE_NAME: "spare"}}})
    await cluster.until(victim, is_running)
    assert (await cluster.workload_of(victim))["status"]["admission"]["clusterQueue"] == cluster.name("spare")


async def test_checks_hold_admission_and_can_place_retry_and_reject(cluster):
    everywhere, elsewhere = await active_check(cluster, "everywhere"), await active_check(cluster, "elsewhere")
    flavor, unused = cluster.name("flavor"), cluster.name("unused")
    await cluster.create(b.flavor(flavor), b.flavor(unused))
    strategy = {"admissionChecks": [{"name": everywhere}, {"name": elsewhere, "onFlavors": [unused]}]}
    group = {flavor: {"cpu": 4}, unused: {"cpu": 4}}
    queue = await cluster.create(b.cluster_queue(cluster.name("main"), group, admissionChecksStrategy=strategy))
    _, job = await cluster.create(b.local_queue("main", cluster.name("main")), b.job("checked"))
    workload = await cluster.condition(await cluster.workload_of(job), "QuotaReserved")
    assert [(check["name"], check["state"]) for check in workload["status"]["admissionChecks"]] == [
        (everywhere, "Pending")
    ]
    assert not is_true(workload, "Admitted")
    assert everywhere in (await event(cluster, job, "Pending"))["message"]

    updates = [{"name": "main", "labels": {"checked": "yes"}}]
    await answer_check(cluster, workload, everywhere, "Ready", podSetUpdates=updates)
    assert (await cluster.until(job, is_running))["spec"]["template"]["metadata"]["labels"]["checked"] == "yes"

    await answer_check(cluster, workload, everywhere, "Retry", requeueAfterSeconds=2)
    again = await cluster.condition(workload, "Requeued", reason="BackoffFinished")
    (check,) = again["status"]["admissionChecks"]
    assert (check["state"], check["retryCount"], "podSetUpdates" in check) == ("Pending", 1, False)
    assert (await cluster.get(job))["spec"] == job["spec"]

    await cluster.condition(workload, "QuotaReserved")
    await answer_check(cluster, workload, everywhere, "Rejected", message="no budget")
    rejected = await cluster.condition(workload, "Requeued", "False", "DeactivatedDueToAdmissionCheck")
    assert rejected["spec"]["active"] is False
    assert "no budget" in find_condition(rejected, "Evicted")["message"]
    assert find_condition(rejected, "DeactivationTarget") is None
    await usage_reaches(cluster, queue, "0")

    await cluster.patch(workload, {"spec": {"active": True}})
    await cluster.condition(workload, "QuotaReserved")


async def test_a_check_that_contradicts_the_job_fails_its_start(cluster):
    check = await active_check(cluster, "check")
    await cluster.queue(admissionChecksStrategy={"admissionChecks": [{"name": check}]})
    job = await cluster.create(b.job("picky", pod={"nodeSelector": {"zone": "a"}}))
    workload = await cluster.condition(await cluster.workload_of(job), "QuotaReserved")
    await answer_check(
        cluster, workload, check, "Ready", podSetUpdates=[{"name": "main", "nodeSelector": {"zone": "b"}}]
    )
    await cluster.condition(workload, "Finished", reason="FailedToStart")
    assert "zone=b" in (await event(cluster, job, "FailedToStart"))["message"]


async def test_the_execution_limit_is_kept_across_a_restart(cluster):
    await cluster.queue()
    job = await cluster.until(await cluster.create(b.job("long", labels={names.MAX_EXEC_TIME: "3"})), is_running)
    await cluster.manager.restart()
    reason = "DeactivatedDueToMaximumExecutionTimeExceeded"
    workload = await cluster.condition(await cluster.workload_of(job), "Requeued", "False", reason)
    assert "accumulatedPastExecutionTimeSeconds" not in workload["status"]
    assert is_suspended(await cluster.get(job))
