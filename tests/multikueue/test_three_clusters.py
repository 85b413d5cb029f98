"""These tests run a manager cluster and two workers, each a real control plane.

The manager's account on a worker has only the rights that the example gives it.
"""

import asyncio
import contextlib
import json
import math
from functools import partial

import pytest

from benchmarks import multikueue as benchmark
from benchmarks import subjects
from kueue.api import names, resources
from kueue.controllers.multikueue.worker_reconciler import MANAGER_CLUSTER
from kueue.lifecycle.transitions import finish
from kueue.lifecycle.workload import Workload
from kueue.objects import builtin, dig
from kueue.objects.conditions import find_condition
from kueue.objects.meta import is_deleting, owner_reference
from kueue.objects.patches import merged
from kueue.objects.times import parse_time
from kueue.sandbox.assembly import installed
from kueue.sandbox.control_plane import ControlPlane
from kueue.sandbox.nodes import RUN_SECONDS
from kueue.sandbox.workers import SandboxWorker, register, start_workers
from tests.support import builders, kinds, pods, widgets
from tests.support.bulky import bulk_of, with_bulk
from tests.support.decision_log import decisions, story
from tests.support.live import takeover
from tests.support.live.cli import invoke, rows
from tests.support.live.kubernetes_version import MINOR
from tests.support.live.observing import scrape
from tests.support.live.worker_clusters import Worker, dispatching_check, span
from tests.support.pods import is_gated
from tests.support.waiting import consistently, eventually

SECTION = {"workerLostTimeout": "8s", "gcInterval": "2s", "externalFrameworks": [{"name": "Widget.v1.example.com"}]}
ANY_PATH = {"MultiKueueKubeConfigPathValidation": False}
pytestmark = pytest.mark.manager_config(
    {"multiKueue": SECTION, "featureGates": ANY_PATH, "leaderElection": {"leaderElect": False}}
)

PREEMPTING = {"preemption": {"withinClusterQueue": "LowerPriority"}}

sends_jobs = pytest.mark.skipif(MINOR < 32, reason="a Job's managedBy is gated before Kubernetes 1.32")


@pytest.fixture(scope="module")
async def workers(tmp_path_factory):
    async with contextlib.AsyncExitStack() as stack:
        started = await start_workers(stack, tmp_path_factory.mktemp("workers"), 2, math.inf, audit=True)
        yield [await Worker.behind_link(stack, each.name, each.manager) for each in started]


async def runs_on(cluster, job, *workers):
    """Wait until the manager shows it running, and return the one worker that has it."""
    await cluster.until(job, lambda now: not now["spec"]["suspend"] and dig(now, "status", "ready"))
    [worker] = [each for each in workers if await each.get(job)]
    assert Workload(await cluster.workload_of(job)).cluster_name == cluster.name(worker.title)
    return worker


async def urgent_job(cluster, *workers, **options):
    for each in (cluster, *workers):
        await each.create(builders.priority_class(cluster.name("high"), 100))
    job = builders.job("urgent", labels={names.PRIORITY_CLASS: cluster.name("high")}, **options)
    return await cluster.create(with_bulk(job))


async def rewrite_secret(cluster, name, kubeconfig):
    key = f"{cluster.installation.namespace}/{name}"
    await cluster.client.merge_patch(builtin.SECRETS, key, {"stringData": {"kubeconfig": kubeconfig}})


async def listed(cluster, *arguments):
    arguments = ("list", *arguments, "-n", cluster.namespace)
    return rows((await asyncio.to_thread(invoke, *arguments, KUBECONFIG=str(cluster.kubeconfig))).stdout)


@sends_jobs
async def test_a_job_that_both_workers_admit_runs_on_one_and_its_end_comes_back(cluster, workers):
    await span(cluster, dict.fromkeys(workers, 4))
    job = await cluster.create(with_bulk(builders.job("a", count=2, ttlSecondsAfterFinished=600)))
    assert job["spec"]["managedBy"] == names.MULTIKUEUE_CHECK
    winner = await runs_on(cluster, job, *workers)
    assert bulk_of((await winner.get(job))["spec"]["template"]) == bulk_of(job["spec"]["template"])
    [loser] = set(workers) - {winner}
    await eventually(loser.is_empty)
    assert await cluster.pods_of(job) == []
    assert [pod["metadata"]["labels"][names.WORKER_POD] for pod in await winner.pods_of(job)] == ["true"] * 2
    workload, where = await cluster.condition(await cluster.workload_of(job), "PodsReady"), cluster.name(winner.title)

    assert [row["WORKER"] for row in await listed(cluster, "workloads")] == [where]
    health = {row["NAME"]: (row["CONNECTED"], row["RUNNING"]) for row in await listed(cluster, "workers")}
    assert health == {where: ("true", "1"), cluster.name(loser.title): ("true", "0")}
    series = await scrape(cluster)
    for metric in ("multikueue_workloads_dispatched_total", "multikueue_workloads_admitted_total"):
        assert series.value(metric, cluster=where) == 1
    for active, value in (("True", 1), ("False", 0), ("Unknown", 0)):
        labels = {"cluster_queue": cluster.name("main"), "cluster": where, "active": active}
        assert series.value("multikueue_cluster_status", **labels) == value

    for pod in await winner.pods_of(job):
        await winner.patch(pod, {"metadata": {"annotations": {RUN_SECONDS: "0"}}})
    await cluster.condition(workload, "Finished", reason="Succeeded")
    assert (await cluster.condition(job, "Complete"))["status"]["succeeded"] == 2
    await eventually(winner.is_empty)


@pytest.mark.parametrize(("here", "there"), [(2, 4), (4, 2)], ids=["on the manager", "on the worker"])
@sends_jobs
async def test_a_preempted_job_stops_in_both_clusters_and_is_sent_again(cluster, workers, here, there):
    worker = workers[0]
    await span(cluster, {worker: there}, cpu=here, **PREEMPTING)
    first = await cluster.create(builders.job("first", cpu=2))
    await runs_on(cluster, first, worker)
    urgent = await urgent_job(cluster, worker, cpu=2)
    await runs_on(cluster, urgent, worker)
    await cluster.condition(await cluster.workload_of(first), "Admitted", "False")
    await cluster.until(first, lambda now: now["spec"]["suspend"] and not now["status"].get("active"))
    assert (await worker.get(first), await worker.pods_of(first)) == (None, [])
    if there < here:
        labels = {"cluster": cluster.name(worker.title), "reason": "Preempted"}
        assert (await scrape(cluster)).value("multikueue_workloads_evicted_total", **labels) == 1
    await cluster.delete(urgent)
    await runs_on(cluster, first, worker)
    await worker.gone(urgent)
    await worker.patch(*await worker.pods_of(first), {"metadata": {"annotations": {RUN_SECONDS: "0"}}})
    await cluster.condition(first, "Complete")


@sends_jobs
async def test_only_one_of_two_full_workers_preempts(cluster, workers):
    await span(cluster, dict.fromkeys(workers, 1), **PREEMPTING)
    for worker in workers:
        await worker.condition(await worker.create(builders.workload("local")), "Admitted")
    urgent = await urgent_job(cluster, *workers)

    async def evicted():
        return [each for each in workers if Workload(await each.get(builders.workload("local"))).evicted]

    [chosen] = await eventually(evicted)
    [other] = set(workers) - {chosen}
    await other.condition(await cluster.workload_of(urgent), "BlockedOnPreemptionGates")
    await chosen.delete(builders.workload("local"))
    assert await runs_on(cluster, urgent, *workers) is chosen
    assert not Workload(await other.get(builders.workload("local"))).evicted


@sends_jobs
async def test_a_worker_that_will_not_open_a_gate_is_named_and_runs_the_job_once_it_has_room(cluster, workers):
    worker, path = workers[0], "/apis/rbac.authorization.k8s.io/v1/clusterroles/multikueue"

    async def grant(rules):
        await worker.client.request("PATCH", path, body={"rules": rules}, content_type="application/merge-patch+json")

    rules = (await worker.client.request("GET", path))["rules"]
    await grant([rule for rule in rules if rule["resources"] != ["workloads/status"]])
    try:
        await span(cluster, {worker: 1}, **PREEMPTING)
        local = await worker.condition(await worker.create(builders.workload("local")), "Admitted")
        urgent = await urgent_job(cluster, worker)
        workload = await cluster.workload_of(urgent)
        await cluster.until(workload, lambda now: "its gate cannot be opened" in str(now.get("status")))
        await worker.delete(local)
        await runs_on(cluster, urgent, worker)
        assert not dig(await cluster.get(workload), "status", "schedulingStats", "evictions")
    finally:
        await grant(rules)


@pytest.mark.manager_errors("_on_handshake_complete")  # uvloop logs a reset at the end of a TLS handshake.
@sends_jobs
async def test_a_lost_worker_s_job_moves_only_after_the_timeout_and_is_removed_when_it_returns(cluster, workers):
    check = await span(cluster, dict.fromkeys(workers, 4))
    job = await cluster.create(builders.job("a"))
    lost = await runs_on(cluster, job, *workers)
    [other] = set(workers) - {lost}

    lost.link.stall()
    await runs_on(cluster, await cluster.create(builders.job("meanwhile")), other)
    lost.link.cut()
    record = await cluster.condition(lost.record, "Active", "False", "ClientConnectionFailed")
    assert "next attempt: 2" in find_condition(record, "Active")["message"]
    await cluster.condition(check, "Active", reason="SomeActiveClusters")
    moved = await other.until(job, lambda now: not now["spec"]["suspend"])
    since = find_condition(record, "Active")["lastTransitionTime"]
    assert Workload(moved).created_at - parse_time(since) >= 6
    await runs_on(cluster, job, other)

    lost.link.mend()
    await rewrite_secret(cluster, cluster.name(lost.title), lost.account + "\n")  # It ends the pause between tries.
    await eventually(lost.is_empty)
    await runs_on(cluster, job, *workers)

    def the_log_tells_it():
        name, lines = cluster.name(lost.title), decisions(cluster.manager.log())
        states = [message for message, _ in story(lines, object=f"MultiKueueCluster/{name}")]
        assert states[-3:] == ["Worker connected", "Worker disconnected", "Worker connected"]
        [eviction] = [each for each in lines if each["msg"] == "Evicted" and cluster.namespace in each["workload"]]
        assert f"{name} has been out of reach" in eviction["detail"]

    await eventually(the_log_tells_it)


@sends_jobs
async def test_a_broken_secret_or_a_deleted_cluster_leaves_a_job_where_it_runs(cluster, workers):
    await span(cluster, dict.fromkeys(workers, 4))
    job = await cluster.create(builders.job("a"))
    holder = await runs_on(cluster, job, *workers)
    [other] = set(workers) - {holder}
    name, uid = cluster.name(holder.title), (await holder.get(job))["metadata"]["uid"]
    wrong_token, wrong_name = json.loads(holder.account), json.loads(holder.account)
    wrong_token["users"][0]["user"]["token"] = "expired"
    wrong_name["clusters"][0]["cluster"]["tls-server-name"] = "mistyped"

    for kubeconfig, cause in (("", "no Secret"), (wrong_token, "credentials"), (wrong_name, "has not worked yet")):
        await rewrite_secret(cluster, name, kubeconfig and json.dumps(kubeconfig))
        await cluster.patch(holder.record, {"metadata": {"annotations": {"read-again": cause}}})
        record = await cluster.until(holder.record, lambda now, cause=cause: cause in str(now["status"]))
        assert find_condition(record, "Active")["reason"] == "BadKubeConfig"
    await eventually(other.is_empty)
    await consistently(other.is_empty, seconds=10)  # This is longer than workerLostTimeout.

    await rewrite_secret(cluster, name, holder.account)
    await cluster.delete(holder.record)
    await cluster.condition(holder.record, "Active")
    later = await cluster.create(builders.job("later"))
    await runs_on(cluster, later, other)
    assert await holder.get(later) is None
    assert (await holder.get(job))["metadata"]["uid"] == uid
    await holder.patch(*await holder.pods_of(job), {"metadata": {"annotations": {RUN_SECONDS: "0"}}})
    await cluster.condition(job, "Complete")
    await cluster.gone(holder.record)
    await eventually(holder.is_empty)


@pytest.mark.manager_config({"leaderElection": {"leaderElect": False}})
@sends_jobs
async def test_a_deleted_job_keeps_its_quota_and_its_name_until_it_has_left_its_worker(cluster, workers):
    await span(cluster, dict.fromkeys(workers, 4))
    job = await cluster.create(builders.job("a"))
    for propagation in ("Background", "Orphan"):
        holder, old = await runs_on(cluster, job, *workers), await cluster.workload_of(job)
        await holder.patch(job, {"metadata": {"finalizers": ["example.com/slow-to-stop"]}})
        await cluster.client.delete(builtin.JOBS, f"{cluster.namespace}/a", propagation=propagation)
        await cluster.gone(job)
        job = await cluster.create(builders.job("a"))
        await cluster.until(await cluster.workload_of(job), lambda now: "of the same name" in str(now.get("status")))
        await holder.until(job, lambda now: now["metadata"]["finalizers"] == ["example.com/slow-to-stop"])
        await holder.until(job, is_deleting)
        queue = builders.cluster_queue(cluster.name("main"))
        await cluster.until(queue, lambda now: now["status"]["reservingWorkloads"] == 2)
        assert [each for each in workers if await each.get(job)] == [holder]
        await holder.patch(job, {"metadata": {"finalizers": None}})
        await cluster.gone(old)
    await runs_on(cluster, job, *workers)


@sends_jobs
async def test_a_failed_job_s_pods_stay_on_the_worker_until_the_job_is_deleted(cluster, workers):
    worker = workers[0]
    await span(cluster, {worker: 1})
    job = await cluster.create(builders.job("a", backoffLimit=0))
    await runs_on(cluster, job, worker)
    await worker.finish(job, "Failed")
    await cluster.condition(await cluster.workload_of(job), "Finished", reason="Failed")
    following = await cluster.create(builders.job("following"))
    await runs_on(cluster, following, worker)
    assert [pod["status"]["phase"] for pod in await worker.pods_of(job)] == ["Failed"]
    for each in (job, following):
        await cluster.delete(each)
    await eventually(worker.is_empty)


@sends_jobs
async def test_a_manager_that_dies_in_mid_dispatch_sends_no_job_twice_and_leaves_no_orphan(cluster, workers):
    await span(cluster, dict.fromkeys(workers, 20))
    doomed = await cluster.create(builders.job("doomed"))
    holder = await runs_on(cluster, doomed, *workers)
    jobs = await cluster.create(*(builders.job(f"job-{number}") for number in range(6)))

    async def placements():
        found = [await each.client.list(builtin.JOBS, cluster.namespace) for each in workers]
        placed = [job["metadata"]["name"] for each in found for job in each]
        if len(placed) != len(set(placed)):
            pytest.fail(f"a job is on both workers: {placed}")
        return placed

    async def at_least(count):
        assert len(await placements()) >= count

    await eventually(partial(at_least, 2))
    cluster.manager.kill()
    await cluster.delete(doomed)
    await cluster.manager.start()
    await holder.gone(doomed)
    await eventually(partial(at_least, 6))
    for job in jobs:
        await runs_on(cluster, job, *workers)
    orphan = builders.workload("orphan", labels={names.ORIGIN: "multikueue"})
    other_origin = builders.workload("foreign", labels={names.ORIGIN: "another-manager"})
    # Another manager cluster with the default origin makes these, as this one marks its own.
    [ours, *_] = [job for each in workers for job in await each.client.list(builtin.JOBS, cluster.namespace)]
    system = await cluster.client.get(builtin.NAMESPACES, "kube-system")
    assert ours["metadata"]["annotations"][MANAGER_CLUSTER] == system["metadata"]["uid"]
    marks = {"labels": {names.ORIGIN: "multikueue"}, "annotations": {MANAGER_CLUSTER: "another-cluster"}}
    neighbours = [merged(make("neighbour"), {"metadata": marks}) for make in (builders.workload, builders.job)]
    neighbours[1]["metadata"]["annotations"][names.PREBUILT_WORKLOAD] = "neighbour"
    await holder.create(other_origin, *neighbours)
    await holder.gone(await holder.create(orphan))
    for kept in (other_origin, *neighbours):
        assert "deletionTimestamp" not in (await holder.get(kept))["metadata"]


@sends_jobs
async def test_a_worker_that_refuses_is_named_and_its_own_job_of_that_name_is_left_alone(cluster, workers):
    worker = workers[0]
    await span(cluster, {worker: 4})
    own = await worker.create(builders.job("a", queue=None, suspend=True))
    workload = await cluster.workload_of(await cluster.create(builders.job("a")))
    await cluster.until(workload, lambda now: "refuses it" in str(now.get("status")) and "already exists" in str(now))
    assert (await worker.get(own))["metadata"]["uid"] == own["metadata"]["uid"]


async def test_kubeconfigs_are_checked_and_read_again_when_they_change(cluster, workers, tmp_path):
    worker, name, mark = workers[0], cluster.name("secret"), tmp_path / "ran"
    worker.link.mend()
    account = json.loads(worker.account)
    token = account["users"][0]["user"]["token"]
    account["users"][0]["user"]["exec"] = {"command": "touch", "args": [str(mark)]}
    await register(cluster.installation, name, json.dumps(account))
    in_secret = builders.make(resources.MULTIKUEUE_CLUSTERS, name)
    source = {"kubeConfig": {"locationType": "Path", "location": str(tmp_path / "kubeconfig")}}
    in_file = builders.make(resources.MULTIKUEUE_CLUSTERS, cluster.name("file"), spec={"clusterSource": source})
    await cluster.create(in_file)
    check = await dispatching_check(cluster, [name, cluster.name("file")])
    await cluster.condition(in_secret, "Active", "False", "InsecureKubeConfig")
    await cluster.condition(in_file, "Active", "False", "BadKubeConfig")
    await cluster.condition(check, "Active", "False", "NoUsableClusters")

    (tmp_path / "kubeconfig").write_text(worker.account)
    await rewrite_secret(cluster, name, worker.account)
    await cluster.condition(check, "Active", reason="Active")
    assert not mark.exists()
    assert token not in cluster.manager.log()


async def test_pods_groups_and_stateful_sets_run_there_and_stay_gated_here(cluster, workers):
    worker = workers[0]
    await span(cluster, {worker: 10})
    members = await cluster.create(pods.pod("single"), *pods.group("group", 2))
    server = await cluster.create(pods.parent(pods.STATEFUL_SETS, "server", 2))
    await pods.settles(worker, "server", ready=2)
    for workload in await pods.workloads_number(cluster, 3):
        await cluster.condition(workload, "PodsReady")
    await pods.settles(cluster, "server", gated=1)
    deployment = await cluster.create(pods.parent(builtin.DEPLOYMENTS, "web"))
    await pods.settles(worker, "web", ready=1)
    await cluster.delete(deployment)

    for workload in (await cluster.workload_of(members[0]), pods.named_workload("group")):
        await cluster.patch(workload, {"spec": {"active": False}})
        await cluster.condition(workload, "QuotaReserved", "False")
    for member in members:
        assert (await worker.get(member), (await cluster.get(member))["status"]["phase"]) == (None, "Pending")
    for workload in (await cluster.workload_of(members[0]), pods.named_workload("group")):
        await cluster.patch(workload, {"spec": {"active": True}})

    for member in members:
        assert is_gated(await cluster.until(member, lambda now: now["status"]["phase"] == "Running"))
        await worker.patch(member, {"metadata": {"annotations": {RUN_SECONDS: "0"}}})
    for member in members:
        await cluster.until(member, lambda now: now["status"]["phase"] == "Succeeded")
    await cluster.condition(pods.named_workload("group"), "Finished")
    await cluster.patch(server, {"spec": {"replicas": 0}})
    await worker.gone(server)
    await eventually(worker.is_empty)


async def test_deleted_pods_groups_and_stateful_sets_leave_their_worker_and_no_workload(cluster, workers):
    worker = workers[0]
    await span(cluster, {worker: 10})
    members = await cluster.create(pods.pod("single"), *pods.group("group", 2))
    server = await cluster.create(pods.parent(pods.STATEFUL_SETS, "server", 2))
    for workload in await pods.workloads_number(cluster, 3):
        await cluster.condition(workload, "PodsReady")
    for each in (*members, server):
        await cluster.delete(each)
    await eventually(worker.is_empty)
    await pods.workloads_number(cluster, 0)
    for member in members:
        await cluster.gone(member)


@sends_jobs
async def test_an_elastic_job_grows_and_shrinks_on_its_worker(cluster, workers):
    await span(cluster, dict.fromkeys(workers, 3))
    job = await cluster.create(builders.job("a", count=2, completions=100, annotations={names.ELASTIC_JOB: "true"}))
    worker = await runs_on(cluster, job, *workers)
    uid = (await worker.get(job))["metadata"]["uid"]
    for count in (3, 1):
        await cluster.patch(job, {"spec": {"parallelism": count}})
        await cluster.until(job, lambda now, count=count: now["status"].get("ready") == count)
    assert (await worker.get(job))["metadata"]["uid"] == uid
    [copy] = await pods.workloads_number(worker, 1)
    await worker.until(copy, lambda copy: Workload(copy).pod_sets[0]["count"] == 1)
    await cluster.delete(job)
    await eventually(worker.is_empty)
    await pods.workloads_number(cluster, 0)


@pytest.fixture
async def custom_kinds(cluster, _cluster_test):
    """Those listed here are deleted after the test: the cluster's own sweep does not know them."""
    used = []
    yield used
    for resource in used:
        for job in await cluster.client.list(resource, cluster.namespace):
            await cluster.delete(job)


async def test_each_custom_kind_is_sent_whole_and_its_status_comes_back(cluster, workers, custom_kinds):
    """The test plays the operators. The second worker lacks these kinds."""
    worker = workers[0]
    samples = [kinds.SAMPLES[kind] for kind in ("JobSet", "MPIJob", "TrainJob", "AppWrapper")]
    for resource in (pods.LEADER_WORKER_SETS, *(sample.resource for sample in samples)):
        await asyncio.gather(*(kinds.install(each.client, resource) for each in (cluster, worker)))
        custom_kinds.append(resource)
    await span(cluster, dict.fromkeys(workers, 50))
    needs = [obj for sample in samples for obj in sample.needs]
    for each in (cluster, worker):
        await each.create(*needs)
    jobs = await cluster.create(*(sample.job(sample.resource.kind.lower()) for sample in samples))
    for sample, job in zip(samples, jobs, strict=True):
        assert names.MULTIKUEUE_CHECK in (dig(job["spec"], "managedBy"), dig(job["spec"], "runPolicy", "managedBy"))
        there = await worker.until(job, lambda now, sample=sample: not sample.is_suspended(now))
        assert json.dumps(names.MULTIKUEUE_CHECK) not in json.dumps(there["spec"])
        await worker.patch(job, {"status": sample.running}, "status")
        workload = await cluster.condition(await cluster.workload_of(job), "PodsReady")
        await worker.patch(job, {"status": sample.succeeded}, "status")
        await cluster.condition(workload, "Finished", reason="Succeeded")
        await worker.gone(job)

    await cluster.create(pods.leader_worker_set("groups", 2, 2))
    for workload in await eventually(lambda: _admitted(cluster, 2)):
        assert workload.cluster_name == cluster.name(worker.title)
        await worker.until(workload.obj, lambda now: now["metadata"].get("ownerReferences"))


async def _admitted(cluster, count):
    found = [Workload(each) for each in await cluster.client.list(resources.WORKLOADS, cluster.namespace)]
    found = [each for each in found if each.admitted and not each.finished]
    assert len(found) == count
    return found


async def test_a_kind_that_another_controller_queues_is_dispatched(cluster, workers):
    """The test is that controller, in both clusters."""
    worker = workers[0]
    for each, account in ((cluster, "kueue-controller-manager"), (worker, "multikueue")):
        await kinds.install(each.client, widgets.WIDGETS)
        await each.kubectl("create", "clusterrole", "dispatch", "--verb=*", "--resource=widgets,widgets/status")
        await each.kubectl(
            "create",
            "clusterrolebinding",
            "dispatch",
            "--clusterrole=dispatch",
            f"--serviceaccount=kueue-system:{account}",
        )
    await span(cluster, {worker: 4})
    widget = await cluster.create(
        builders.make(widgets.WIDGETS, "a", spec={"managedBy": names.MULTIKUEUE_CHECK, "size": 3})
    )
    workload = builders.workload("a")
    workload["metadata"]["ownerReferences"] = [{**owner_reference(widget), "blockOwnerDeletion": False}]
    await cluster.condition(await cluster.create(workload), "Admitted")
    assert (await worker.get(widget))["spec"] == {"size": 3}
    await worker.patch(widget, {"status": {"phase": "Done"}}, "status")
    await worker.patch(
        workload, {"status": finish(Workload(await worker.get(workload)), "Succeeded", "", 0).after["status"]}, "status"
    )
    await cluster.condition(workload, "Finished", reason="Succeeded")
    assert (await cluster.get(widget))["status"] == {"phase": "Done"}
    await worker.gone(widget)
    await cluster.delete(widget)


@sends_jobs
async def test_a_worker_may_run_the_original_kueue(cluster, tmp_path):
    peer = subjects.peer(takeover.peer("BINARY"), takeover.peer("MANIFESTS"))
    async with contextlib.AsyncExitStack() as stack:
        plane = await stack.enter_async_context(ControlPlane(tmp_path))
        manager = peer.make_manager(await stack.enter_async_context(installed(plane, peer.manifests)))
        stack.callback(manager.kill)
        await manager.start()
        worker = await Worker.behind_link(stack, "kueue", manager)
        await span(cluster, {worker: 2}, **PREEMPTING)
        first = await cluster.create(builders.job("first", cpu=2))
        await runs_on(cluster, first, worker)
        await cluster.condition(await urgent_job(cluster, worker, cpu=2, seconds=1), "Complete")
        await runs_on(cluster, first, worker)
        await cluster.delete(first)
        single = await cluster.create(pods.pod("single", annotations={RUN_SECONDS: "1"}))
        await cluster.until(single, lambda now: now["status"]["phase"] == "Succeeded")
        await cluster.create(pods.parent(pods.STATEFUL_SETS, "server", 2))
        await pods.settles(worker, "server", ready=2)


@pytest.mark.manager_config({"multiKueue": {"dispatcherName": "example.com/mine"}})
@sends_jobs
async def test_an_external_dispatcher_chooses_under_its_own_field_manager(cluster, workers):
    await span(cluster, dict.fromkeys(workers, 4))
    job = await cluster.create(builders.job("a"))
    workload = await cluster.until(await cluster.workload_of(job), lambda now: "to be nominated" in str(now))
    await consistently(workers[1].is_empty, seconds=0.3)
    await cluster.patch(workload, {"status": {"nominatedClusterNames": [cluster.name(workers[1].title)]}}, "status")
    assert await runs_on(cluster, job, *workers) is workers[1]


@sends_jobs
async def test_the_benchmark_times_jobs_and_counts_their_writes(cluster, workers, monkeypatch):
    """On these clusters, to spare the start of three more. It leaves its queues on the workers, so it comes last."""
    monkeypatch.setattr(benchmark, "QUIET_SECONDS", 0.1)
    for each in workers:
        await each.plane.kubectl("delete", "jobs", "--all", "--all-namespaces", "--wait=false")
    home = SandboxWorker("manager", cluster.plane, cluster.manager)
    others = [SandboxWorker(each.title, each.plane, each.manager) for each in workers]
    result = await benchmark.measure(home, others, singly=1, size=2, limit=120)
    assert result.burst.started == 2
    for costs in (result.one_at_a_time, result.burst.costs):
        assert costs["of those, on the manager cluster"] >= 3
        assert costs["of those, from the manager cluster to workers"] >= 2
        assert costs["of those, by the workers' managers"] >= 2
