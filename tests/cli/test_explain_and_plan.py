import json
import time
from functools import partial

import pytest
import yaml

from kueue.api import names
from kueue.api.resources import CLUSTER_QUEUES, GROUP, VISIBILITY_GROUP
from kueue.cli.output.forecasts import short_forecast
from kueue.client.cluster.targets import is_pod_of
from kueue.objects import key_of
from kueue.objects.builtin import DEPLOYMENTS, NAMESPACES, PRIORITY_CLASSES
from kueue.objects.conditions import is_true
from kueue.objects.times import format_time
from kueue.visibility.replies.what_if import WorkloadForecast
from tests.support import pods
from tests.support.builders import annotated, cluster_queue, job, local_queue, make, priority_class, workload
from tests.support.live.cli import invoke, refusal
from tests.support.queueing import is_running
from tests.support.schemas import conforms
from tests.support.waiting import eventually
from tools.reply_schemas import schema_of

ENVELOPE = ("kind", "apiVersion", "metadata")


def fits(reply, kind):
    return conforms({name: value for name, value in reply.items() if name not in ENVELOPE}, schema_of(kind))


async def test_a_batch_user_learns_why_a_job_waits_and_when_it_will_start(cluster, user):
    await cluster.queue(cpu=2)
    other = await cluster.new_namespace("hidden")
    await cluster.create(local_queue("main", cluster.name("main"), namespace=other))
    secret = await cluster.create(workload("secret", namespace=other, maximumExecutionTimeSeconds=36000))
    await cluster.condition(secret, "Admitted")
    waits = await cluster.workload_of(await cluster.create(job("train", count=2)))

    async def tells_all():
        text = await user.out("explain", "job/train")
        assert "Start: in 9h, estimated from time limits." in text
        assert text.endswith("To start it now, run 1 Pod instead of 2.\n")
        return text

    text = await eventually(tells_all)
    assert "1 Workload of other namespaces (1 cpu)" in text and "secret" not in text and other not in text
    [reply] = (await user.json("explain", waits["metadata"]["name"]))["items"]
    assert fits(reply, "WorkloadExplanation")
    assert "Start:" not in await user.out("explain", "train", "--no-forecast")
    assert "Start: in 9h" in await user.out("explain", "job/train", "--forecast")
    assert (reply["shortfalls"][0]["missing"], reply["forecast"]["basis"]) == ("1", ["DeclaredMaximum"])
    assert (await user.table("list", "workload"))[waits["metadata"]["name"]]["STARTS IN"] == "9h"
    path = f"/apis/visibility.kueue.x-k8s.io/v1beta2/namespaces/{other}/workloads/secret/explanation"
    assert "Forbidden" in (await user.process("kubectl", "get", "--raw", path)).stderr

    misspelt = job("typo", None, suspend=True, labels={"kueue.x-k8s.io/queuename": "main"})
    await cluster.create(misspelt, job("classless", labels={names.PRIORITY_CLASS: "none"}))
    assert "label kueue.x-k8s.io/queuename looks like a misspelling" in await user.out("explain", "job/typo")
    assert "WorkloadPriorityClass none doesn't exist" in await user.out("explain", "job/classless")


async def test_a_plan_writes_nothing_and_comes_true(cluster, admin, user, tmp_path):
    queue = await cluster.queue(cpu=2)
    high = await cluster.create(priority_class(cluster.name("high"), 10))
    urgent = {names.PRIORITY_CLASS: high["metadata"]["name"]}
    low = await cluster.until(await cluster.create(job("low", cpu=2)), is_running)
    victim = await cluster.workload_of(low)
    waiting = await cluster.workload_of(await cluster.create(job("high", cpu=2, labels=urgent)))
    await cluster.condition(waiting, "QuotaReserved", "False")
    [flavor] = queue["spec"]["resourceGroups"][0]["flavors"]
    name, quota = queue["metadata"]["name"], {flavor["name"]: {"cpu": 3}}
    change = cluster_queue(name, quota, preemption={"withinClusterQueue": "LowerPriority"})
    file = tmp_path / "change.yaml"
    file.write_text(yaml.safe_dump_all([change, job("new", labels=urgent)]))

    results = [await admin.run("plan", "-f", file, "-o", "json", *flags) for flags in ((), ("--client-side",))]
    assert [each.exit_code for each in results] == [2, 2], results[0].stderr + results[1].stderr
    served, worked_out = (json.loads(each.stdout) for each in results)
    assert served == worked_out and fits(served, "Plan")
    assert [each["name"] for each in served["starts"]] == [waiting["metadata"]["name"]]
    assert [each["name"] for each in served["evictions"]] == [victim["metadata"]["name"]]
    assert [each["outcome"] for each in served["jobs"]] == ["Starts"]
    assert "2 Workloads would start, and 1 would be evicted." in (await admin.run("plan", "-f", file)).stdout
    assert (await cluster.client.get(CLUSTER_QUEUES, name))["spec"] == queue["spec"]

    assert "only new jobs of namespace" in refusal(await user.run("plan", "-f", file))
    assert "cannot create" in refusal(await user.run("plan", "-f", "-", stdin=json.dumps(change)))
    assert "It waits for quota." in await user.out("plan", "-f", "-", stdin=json.dumps(job("mine")))

    await cluster.kubectl("apply", "-f", file)
    await cluster.condition(waiting, "Admitted")
    await cluster.until(job("new"), is_running)
    await cluster.until(victim, lambda each: is_true(each, "Preempted"))


async def test_a_strict_plan_fails_on_a_lock_out_and_on_a_queue_that_the_files_lack(cluster, admin, user):
    queue = await cluster.queue(cpu=1)
    name, mine = queue["metadata"]["name"], f"owner={cluster.namespace}"
    await cluster.condition(await cluster.create(workload("runs")), "Admitted")
    await cluster.condition(await cluster.create(workload("waits")), "QuotaReserved", "False")
    for target in (f"clusterqueue/{name}", "localqueue/main", f"namespace/{cluster.namespace}"):
        await cluster.kubectl("label", target, mine)

    def selecting(owner, **spec):
        return queue | {"metadata": {"name": name}, "spec": {"namespaceSelector": {"matchLabels": owner}, **spec}}

    async def plan(objects, *flags, who=admin):
        return await who.run("plan", "-f", "-", *flags, stdin=yaml.safe_dump_all(objects))

    lenient = await plan([selecting({"owner": "other"})])
    assert (lenient.exit_code, "With --strict, 2 of the warnings" in lenient.stdout) == (0, True)
    strict = await plan([selecting({"owner": "other"}, stopPolicy="HoldAndDrain")], "--strict")
    assert (strict.exit_code, "Error: 1 waiting Workload in LocalQueue" in strict.stdout) == (3, True)
    # Applying a Namespace keeps the labels that others have set.
    sound = [selecting({"owner": cluster.namespace}), make(NAMESPACES, cluster.namespace)]
    assert (await plan(sound, "--strict")).exit_code == 0

    prune = "--strict", "--prune", f"--prune-selector={mine}"
    assert (await plan([*sound, local_queue("main", name)], *prune)).exit_code == 0
    for flags in ((), ("--client-side",)):
        result = await plan(sound, *prune, "-o", "json", *flags)
        reply = json.loads(result.stdout)
        found = [(each["type"], each["object"]["name"], each.get("workloads")) for each in reply["findings"]]
        assert found == [("Deleted", "main", None), ("WorkloadsStranded", "main", ["waits"])]
        assert result.exit_code == 3 and fits(reply, "Plan")
    assert "cannot list" in refusal(await plan([job("mine")], "--prune", who=user))


async def test_pruning_needs_no_right_to_time_windows_which_no_role_of_the_original_kueue_grants(cluster, admin):
    await cluster.queue()
    name, mine = cluster.name("ci"), f"owner={cluster.namespace}"
    await cluster.kubectl("label", "localqueue/main", mine)
    rules = [{"apiGroups": [GROUP, VISIBILITY_GROUP], "resources": ["*"], "verbs": ["get", "list", "create"]}]
    role = {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": {"name": name}}
    files = json.dumps(local_queue("other", cluster.name("main")))

    async def finds_the_deletion():
        result = await admin.run(f"--as={name}", "plan", "-f", "-", "--prune", f"--prune-selector={mine}", stdin=files)
        assert f"LocalQueue {cluster.namespace}/main would be deleted" in result.stdout, result.stderr
        assert "you may not list timewindows" in result.stderr

    await cluster.plane.kubectl("create", "--filename=-", stdin=json.dumps(role | {"rules": rules}))
    await cluster.kubectl("create", "clusterrolebinding", name, f"--clusterrole={name}", f"--user={name}")
    try:
        await eventually(finds_the_deletion)
    finally:
        await cluster.kubectl("delete", "clusterrole,clusterrolebinding", name, "--wait=false")


async def test_a_plan_looks_up_the_prerequisites_that_exist(cluster, user):
    await cluster.queue(cpu=2)
    limit = {names.MAX_EXEC_TIME: "36000"}
    task = annotated(job("task", labels={**limit, names.ARRAY: "sweep"}), {names.ARRAY_SIZE: "1"})
    for each in (job("old", labels=limit), task):
        await cluster.until(await cluster.create(each), is_running)
    jobs = [annotated(job(f"j{n}"), {names.AFTER: each}) for n, each in enumerate(("old", "array/sweep", "typo"))]
    result = await user.run("plan", "-f", "-", "--strict", "-o", "json", stdin=yaml.safe_dump_all(jobs))
    told = [(each["outcome"], "expectedStart" in each) for each in json.loads(result.stdout)["jobs"]]
    assert (result.exit_code, told) == (3, [("Waits", True), ("Waits", True), ("Fails", False)])


async def test_a_plan_sees_the_jobs_that_wait_for_a_class_that_it_creates(cluster, admin):
    await cluster.queue(cpu=2, preemption={"withinClusterQueue": "LowerPriority"})
    victim = await cluster.workload_of(await cluster.until(await cluster.create(job("low", cpu=2)), is_running))
    high = priority_class(cluster.name("high"), 10)
    of_pods = make(PRIORITY_CLASSES, cluster.name("pods"), value=5)
    await cluster.create(
        job("labelled", labels={names.PRIORITY_CLASS: cluster.name("high")}),
        job("templated", pod={"priorityClassName": cluster.name("pods")}),
        job("otherwise", labels={names.PRIORITY_CLASS: cluster.name("absent")}),
    )
    result = await admin.run("plan", "-f", "-", "-o", "json", stdin=yaml.safe_dump_all([high, of_pods]))
    reply = json.loads(result.stdout)
    assert {each["name"]: each["outcome"] for each in reply["jobs"]} == {"labelled": "Starts", "templated": "Starts"}
    assert (result.exit_code, [each["name"] for each in reply["evictions"]]) == (2, [victim["metadata"]["name"]])

    await cluster.create(high, of_pods)
    await cluster.until(victim, lambda each: is_true(each, "Preempted"))
    for name in ("labelled", "templated"):
        await cluster.until(job(name), is_running)


async def test_a_class_that_is_made_again_does_not_start_a_running_deployment_twice(cluster, admin):
    await cluster.queue(cpu=2)
    again = priority_class(cluster.name("again"), 10)
    created = await cluster.create(again)
    await cluster.create(pods.parent(DEPLOYMENTS, "web", labels={names.PRIORITY_CLASS: cluster.name("again")}))
    await cluster.kubectl("rollout", "status", "deploy/web")
    await cluster.delete(created)
    assert json.loads(await admin.out("plan", "-f", "-", "-o", "json", stdin=json.dumps(again)))["jobs"] == []


@pytest.mark.parametrize("length", [3, 46, 47, 50, 57, 62])
def test_a_deployments_pod_is_known_by_its_name_even_when_that_is_cut(length):
    name = "a" * length
    pod = f"{name}-7d9f8c6b54-"[:58] + "x2k4p"
    assert is_pod_of(name, pod)
    assert not is_pod_of("a" * 2, pod)


async def test_only_an_administrator_learns_the_name_of_a_preemptor_in_another_namespace(cluster, admin, user):
    await cluster.queue(cpu=1, preemption={"withinClusterQueue": "LowerPriority"})
    victim = await cluster.workload_of(await cluster.until(await cluster.create(job("low")), is_running))
    other, high = await cluster.new_namespace("hidden"), cluster.name("high")
    await cluster.create(priority_class(high, 10), local_queue("main", cluster.name("main"), namespace=other))
    secret = await cluster.create(job("secret", namespace=other, labels={names.PRIORITY_CLASS: high}))
    await cluster.until(secret, is_running)
    await cluster.until(victim, lambda each: is_true(each, "Preempted"))
    assert f" by Workload {key_of(await cluster.workload_of(secret))}, because " in await admin.out(
        "explain", "job/low"
    )
    assert " by a Workload of another namespace, because " in await user.out("explain", "job/low")


async def test_a_batch_user_gets_pods_and_deployments_explained_without_reading_them(cluster, user):
    await cluster.queue(cpu=1)
    await cluster.create(pods.pod("single", cpu=2), pods.parent(DEPLOYMENTS, "web", cpu=2))

    async def both_are_explained():
        for target in ("pod/single", "deploy/web"):
            assert "never fit" in await user.out("explain", target)

    await eventually(both_are_explained)
    assert "no Workload names it" in refusal(await user.run("explain", "deploy/we"))


async def test_what_is_not_a_job_is_not_told_to_get_a_label(cluster, admin):
    await cluster.queue()
    await cluster.kubectl("create", "cronjob", "nightly", "--image=busybox", "--schedule=0 0 1 1 *")
    assert "only the Jobs that it creates" in refusal(await admin.run("explain", "cronjob/nightly"))
    for target in ("lq/main", f"cq/{cluster.name('main')}", f"ns/{cluster.namespace}"):
        assert "is not a job, a Pod or a Workload" in refusal(await admin.run("explain", target))


async def test_a_planned_budget_counts_what_has_been_spent_already(cluster, admin):
    await cluster.queue(cpu=2)
    await cluster.condition(await cluster.create(workload("spends")), "Admitted")
    one_second = annotated(local_queue("main", cluster.name("main")), {names.BUDGET: "cpu=0.0002"})
    objects = yaml.safe_dump_all([one_second, job("new")])

    async def is_held(*flags):
        assert "main has spent its budget of cpu" in await admin.out("plan", "-f", "-", *flags, stdin=objects)

    await eventually(is_held)
    await eventually(partial(is_held, "--client-side"))


async def test_a_plan_keeps_the_fields_that_applying_would_keep(cluster, admin):
    queue = await cluster.queue(cpu=1, stopPolicy="Hold")
    await cluster.create(workload("waits"))
    stated = {**queue, "metadata": {"name": queue["metadata"]["name"]}, "spec": {"queueingStrategy": "StrictFIFO"}}
    assert "0 Workloads would start" in await admin.out("plan", "-f", "-", stdin=json.dumps(stated))
    stated["spec"]["stopPolicy"] = "None"

    async def would_start():
        assert "1 Workload would start" in await admin.out("plan", "-f", "-", stdin=json.dumps(stated))

    await eventually(would_start)


@pytest.mark.parametrize(("spread", "shown"), [(5, "25m"), (300, "25m (20m-30m)")])
def test_a_forecast_has_a_range_only_where_its_ends_read_differently(spread, shown):
    at = time.time() + 25 * 60 + 30
    times = {"earliest": at - spread, "expected": at, "latest": at + spread}
    assert short_forecast(WorkloadForecast(**{name: format_time(each) for name, each in times.items()})) == shown


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds no object"),
        ("kind: [", "not valid YAML"),
        ("---\n---\nkind: Job\n", "the document on line 3 has no apiVersion"),
        ("kind: Job\nkind: Pod\n", "is given twice"),
        ("{kind: LIST, items: []}", "has items, so its kind must be List and not 'LIST'"),
        ("{kind: List, items: [3]}", "item 1 is not a Kubernetes object"),
    ],
)
def test_a_bad_file_is_refused_before_the_cluster_is_asked(text, message):
    assert message in refusal(invoke("plan", "-f", "-", stdin=text))
