"""The visibility API behind a real API server, driven by kubectl."""

import asyncio
import json
import re
import shlex
import ssl
import time
from pathlib import Path

import aiohttp
import pytest

from kueue.api.names import DRAIN_BY
from kueue.api.resources import VERSIONS, VISIBILITY_GROUP
from kueue.controllers.admission.scheduling import SchedulingController
from kueue.controllers.runtime.context import Context
from kueue.kube.serving.tls_options import TlsOptions
from kueue.manager.observability import Observability
from kueue.objects.builtin import NAMESPACES
from kueue.objects.times import format_time
from kueue.sandbox.pki import Authority
from kueue.visibility.routes import ROUTES
from tests.support.builders import cluster_queue, job, local_queue, make, workload
from tests.support.configuration import configured
from tests.support.live.observing import Series, admin_token, ask, get
from tests.support.live.tls import loopback_bundle, trusting
from tests.support.queueing import active_queue
from tests.support.schemas import conforms
from tests.support.waiting import eventually

PAGE = Path(__file__).parents[2] / "docs/api.md"


def root(version="v1beta2"):
    return f"/apis/{VISIBILITY_GROUP}/{version}"


def whole(cluster, version="v1beta2"):
    return f"{root(version)}/clusterqueues/{cluster.name('main')}/pendingworkloads"


def local(namespace, route="pendingworkloads", name="main", version="v1beta2"):
    return f"{root(version)}/namespaces/{namespace}/localqueues/{name}/{route}"


async def read(cluster, path, user=None):
    result = await cluster.kubectl("get", "--raw", path, user=user, check=False)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


async def refusal(cluster, path, user=None):
    result = await cluster.kubectl("get", "--raw", path, user=user, check=False)
    assert result.returncode == 1, result.stdout
    return result.stderr


async def through_api_server(cluster, path, headers=None):
    tls = ssl.create_default_context(cafile=cluster.plane.ca_file)
    return await get(f"{cluster.plane.url}{path}", tls, admin_token(cluster), headers)


def positions(reply):
    return [
        (each["metadata"]["name"], each["positionInClusterQueue"], each["positionInLocalQueue"])
        for each in reply["items"]
    ]


@pytest.fixture
async def other(cluster):
    """Another namespace. Its Workload `secret` waits between this one's `high` and `low`, for a stopped queue."""
    await cluster.queue(cpu=1, stopPolicy="Hold")
    other = await cluster.new_namespace("other")
    await cluster.create(
        local_queue("main", cluster.name("main"), namespace=other),
        workload("low", priority=1),
        workload("secret", priority=5, namespace=other),
        workload("high", priority=9),
    )

    async def all_wait():
        assert len((await through_api_server(cluster, whole(cluster))).json["items"]) == 3

    await eventually(all_wait)
    return other


async def test_workloads_are_listed_in_the_order_in_which_they_are_then_admitted(cluster, other):
    for version in VERSIONS:
        reply = await read(cluster, whole(cluster, version))
        assert (reply["kind"], reply["apiVersion"]) == ("PendingWorkloadsSummary", f"{VISIBILITY_GROUP}/{version}")
        assert positions(reply) == [("high", 0, 0), ("secret", 1, 0), ("low", 2, 1)]
    assert positions(await read(cluster, f"{whole(cluster)}?offset=1&limit=1")) == [("secret", 1, 0)]
    assert positions(await read(cluster, f"{local(cluster.namespace, version='v1beta1')}?offset=1")) == [("low", 2, 1)]

    await cluster.patch(cluster_queue(cluster.name("main")), {"spec": {"stopPolicy": "None"}})
    for item in reply["items"]:
        await cluster.delete(await cluster.condition({**workload(""), "metadata": item["metadata"]}, "Admitted"))
    assert (await read(cluster, whole(cluster)))["items"] == []


async def test_a_namespaces_user_learns_no_name_from_another_and_a_user_with_no_role_learns_nothing(cluster, other):
    await cluster.kubectl("create", "rolebinding", "ann", "--clusterrole=kueue-batch-user-role", "--user=ann")
    reply = await eventually(lambda: read(cluster, local(cluster.namespace), "ann"))
    assert positions(reply) == [("high", 0, 0), ("low", 2, 1)]
    told = json.dumps([reply, await read(cluster, local(cluster.namespace, "quota"), "ann")])
    assert "secret" not in told
    assert other not in told
    for user, path in [
        ("ann", whole(cluster)),
        ("ann", local(other)),
        ("ann", local(other, "quota", "absent")),
        ("bob", local(cluster.namespace)),
    ]:
        assert "(Forbidden)" in await refusal(cluster, path, user)


async def test_the_port_itself_believes_no_identity_header_and_reviews_every_token(cluster, other, tmp_path):
    port, forged = cluster.manager.ports.visibility, {"X-Remote-User": "admin", "X-Remote-Group": "system:masters"}
    for path in (whole(cluster), root(), "/openapi/v2"):
        answer = await ask(cluster, port, path, headers=forged)
        assert (answer.status, answer.json["kind"], answer.json["reason"]) == (401, "Status", "Unauthorized")
    assert (await ask(cluster, port, whole(cluster), "no-such-token", headers=forged)).status == 401

    authority = Authority(tmp_path, "front-proxy-ca")
    authority.create()
    with pytest.raises(aiohttp.ClientConnectionError):
        await ask(cluster, port, whole(cluster), headers=forged, certificate=authority.issue("proxy", "front-proxy"))

    await cluster.kubectl("create", "serviceaccount", "app")
    account = f"--serviceaccount={cluster.namespace}:app"
    await cluster.kubectl(
        "create", "rolebinding", "app", "--clusterrole=kueue-pending-workloads-lq-viewer-role", account
    )
    token = await cluster.plane.service_account_token(cluster.namespace, "app")

    async def reads_its_own():
        assert (await ask(cluster, port, local(cluster.namespace), token)).status == 200

    await eventually(reads_its_own)
    for path in (whole(cluster), local(other), local(other, "quota", "absent")):
        answer = await ask(cluster, port, path, token, headers=forged)
        assert (answer.status, answer.json["reason"]) == (403, "Forbidden")
    assert (await ask(cluster, port, local(cluster.namespace, name=f"..%2F{other}%2Fmain"), token)).status == 404


async def test_discovery_through_the_api_server_costs_no_review(cluster):
    mark = cluster.plane.audit_mark()
    assert (await read(cluster, root(), "curious"))["resources"]
    assert "(Forbidden)" in await refusal(cluster, f"/openapi/v3{root()}", "system:anonymous")
    reviews = [each for each in cluster.plane.audited_writes(mark) if "subjectaccessreviews" in each["requestURI"]]
    assert not reviews


async def test_each_mistake_gets_a_status_that_names_it(cluster):
    await active_queue(cluster)
    bad_number = await refusal(cluster, f"{whole(cluster)}?limit=ten")
    assert bad_number == "Error from server (BadRequest): limit must be a whole number, not 'ten'\n"
    assert f'(NotFound): localqueues.{VISIBILITY_GROUP} "typo" not found' in await refusal(
        cluster, local("a", name="typo")
    )
    deletion = await cluster.kubectl("delete", "--raw", local(cluster.namespace), check=False)
    assert "(MethodNotAllowed)" in deletion.stderr
    table = "application/json;as=Table;v=v1;g=meta.k8s.io"
    for path, accept, status in [
        (f"{root()}/clusterqueues", "*/*", 404),
        (f"{root()}/clusterqueues/%FF%22/pendingworkloads", "*/*", 404),
        (f"{root()}/namespaces/{cluster.namespace}/clusterqueues/{cluster.name('main')}/pendingworkloads", "*/*", 404),
        (local(cluster.namespace, "quota", version="v1beta1"), "*/*", 404),
        (f"{local(cluster.namespace)}?offset=%FF", "*/*", 400),
        (local(cluster.namespace), table, 406),
        (local(cluster.namespace), f"{table},application/vnd.kubernetes.protobuf, application/json", 200),
    ]:
        answer = await through_api_server(cluster, path, {"Accept": accept})
        assert (answer.status, answer.json.get("code", 200)) == (status, status), path


async def test_the_quota_route_shows_usage_and_headroom_with_borrowing(cluster):
    cohort, flavor = cluster.name("cohort"), cluster.name("flavor")
    quota = {"cpu": {"nominalQuota": "2", "borrowingLimit": "4"}, "memory": "1Gi"}
    await cluster.queue(quota=quota, cohortName=cohort)
    await cluster.queue("lender", cpu=3, cohortName=cohort)
    await cluster.create(local_queue("second", cluster.name("main")), local_queue("lost", "absent"))
    for running in await cluster.create(workload("own", cpu="2500m"), workload("theirs", "second")):
        await cluster.condition(running, "Admitted")
    for waiting in await cluster.create(workload("big", cpu=3, count=2), workload("their-big", "second", cpu=9)):
        await cluster.condition(waiting, "QuotaReserved", "False")

    cpu = {
        "nominalQuota": "2",
        "borrowingLimit": "4",
        "used": "2500m",
        "clusterQueueUsed": "3500m",
        "borrowed": "1500m",
    }
    memory = {"nominalQuota": "1Gi", "used": "0", "clusterQueueUsed": "0", "borrowed": "0"}
    assert await read(cluster, local(cluster.namespace, "quota")) == {
        "kind": "LocalQueueQuota",
        "apiVersion": f"{VISIBILITY_GROUP}/v1beta2",
        "metadata": {"name": "main", "namespace": cluster.namespace},
        "clusterQueue": cluster.name("main"),
        "active": True,
        "resources": [
            {"flavor": flavor, "resource": "cpu", **cpu, "available": "1500m", "maximum": "5"},
            {"flavor": flavor, "resource": "memory", **memory, "available": "1Gi", "maximum": "1Gi"},
        ],
        "waiting": {"cpu": "6"},
        "stoppingPods": 0,
        "pendingWorkloads": 1,
        "admittedWorkloads": 1,
    }
    lost = await read(cluster, local(cluster.namespace, "quota", "lost"))
    assert (lost["active"], lost["resources"]) == (False, [])
    assert (await read(cluster, local(cluster.namespace, name="lost")))["items"] == []


async def test_discovery_and_openapi_describe_every_reply_and_the_documented_commands_work(cluster, tmp_path):
    await cluster.queue(cpu=1)
    await cluster.condition(await cluster.create(workload("running")), "Admitted")
    drain = {"metadata": {"annotations": {DRAIN_BY: format_time(time.time() + 3600)}}}
    await cluster.patch(cluster_queue(cluster.name("main")), drain)
    owner = await cluster.create(job("train", cpu=2))
    stored = (await cluster.condition(await cluster.workload_of(owner), "QuotaReserved", "False"))["metadata"]
    [item] = (await read(cluster, whole(cluster)))["items"]
    assert item["metadata"] == {
        **{field: stored[field] for field in ("name", "namespace", "creationTimestamp")},
        "ownerReferences": [
            {"apiVersion": "batch/v1", "kind": "Job", "name": "train", "uid": owner["metadata"]["uid"]}
        ],
    }
    assert (item["priority"], item["localQueueName"]) == (0, "main")

    async def discovery_is_complete():
        assert (await cluster.kubectl("api-resources", check=False)).stderr == ""

    await eventually(discovery_is_complete)  # The API server marks our group as stale while a manager restarts.
    assert f"{VISIBILITY_GROUP}/v1beta2" in (await cluster.kubectl("api-versions")).stdout
    assert "cohortName" in (await cluster.kubectl("explain", "clusterqueue.spec")).stdout
    assert cluster.name("main") in (await cluster.kubectl("get", "clusterqueues")).stdout
    names = {
        "schedulers": "default",
        "localqueues": "main",
        "clusterqueues": cluster.name("main"),
        "workloads": stored["name"],
    }
    (new_jobs := tmp_path / "jobs.json").write_text(json.dumps({"items": [job("new", namespace=cluster.namespace)]}))
    for version in VERSIONS:
        discovered = {each["name"]: each["verbs"] for each in (await read(cluster, root(version)))["resources"]}
        openapi = await eventually(lambda version=version: read(cluster, f"/openapi/v3{root(version)}"))
        for route in (route for route in ROUTES if version in route.versions):
            assert (discovered[route.parent.plural], discovered[route.name]) == ([], [route.verb])
            operation = openapi["paths"][route.path(version)][route.method.lower()]
            response = operation["responses"]["200"]["content"]["application/json"]
            schema = openapi["components"]["schemas"][response["schema"]["$ref"].rpartition("/")[2]]
            path = route.path(version).format(namespace=cluster.namespace, name=names[route.parent.plural])
            if route.body:
                reply = json.loads((await cluster.kubectl("create", "--raw", path, "-f", str(new_jobs))).stdout)
            else:
                reply = (await through_api_server(cluster, f"{path}?forecast=1")).json
            assert conforms(reply, schema), reply
            assert reply.get("items") != [], "an empty list would conform to any schema"

    async def merged_into_openapi_2():
        assert ROUTES[0].path("v1beta1") in (await through_api_server(cluster, "/openapi/v2")).json["paths"]

    await eventually(merged_into_openapi_2)
    commands = re.findall(r"^kubectl (.*)", PAGE.read_text(), flags=re.MULTILINE)
    assert commands
    for command in commands:
        await cluster.kubectl(
            *shlex.split(command.replace("team-a", cluster.namespace).replace("shared", cluster.name("main")))
        )


async def test_a_namespace_is_deleted_beside_it(cluster):
    namespace = make(NAMESPACES, await cluster.new_namespace("doomed"))
    await cluster.create(local_queue("main", "any", namespace=cluster.name("doomed")))
    await cluster.delete(namespace)
    await cluster.gone(namespace)


async def test_a_standby_gives_the_leaders_answers_and_says_that_it_follows(cluster, other):
    standby, ports, token = await cluster.start_replica(), cluster.manager.ports, admin_token(cluster)

    async def answers_alike():
        for path in (whole(cluster), local(other), local(other, "quota")):
            expected = await ask(cluster, ports.visibility, path, token)
            assert await ask(cluster, ports.visibility, path, token, manager=standby) == (200, expected.text)

    await eventually(answers_alike)
    series = Series((await ask(cluster, ports.metrics, "/metrics", token, manager=standby)).text)
    inadmissible = {"status": "inadmissible", "replica_role": "follower"}
    assert series.value("kueue_pending_workloads", cluster_queue=cluster.name("main"), **inadmissible) == 3
    assert series.value("leader_election_master_status") == 0


async def test_until_its_informers_sync_a_replica_serves_discovery_but_no_queue(cluster, tmp_path):
    await cluster.queue()
    ports, bundle = [cluster.plane.ports.take() for _ in range(2)], loopback_bundle(tmp_path)
    config = configured(
        f"visibilityServer: {{bindAddress: 127.0.0.1, bindPort: {ports[0]}}}\n"
        f"metrics: {{bindAddress: '127.0.0.1:{ports[1]}'}}"
    )

    async def fetch(port, path):
        return await get(f"https://127.0.0.1:{port}{path}", trusting(bundle), admin_token(cluster))

    async with cluster.client.sibling() as client:
        context = Context(config, client)
        visibility, metrics = Observability(context, SchedulingController(context), (), client, TlsOptions()).servers
        async with visibility, metrics, asyncio.TaskGroup() as tasks:
            visibility.set_certificate(bundle)
            metrics.set_certificate(bundle)
            early = await fetch(ports[0], whole(cluster))
            assert (early.status, early.json["reason"]) == (503, "ServiceUnavailable")
            assert (await fetch(ports[0], root())).status == 200
            assert Series((await fetch(ports[1], "/metrics")).text).value("kueue_py_caches_synced") == 0

            following = tasks.create_task(context.follow())
            await context.informers.synced.wait()
            assert (await fetch(ports[0], whole(cluster))).json["items"] == []
            following.cancel()


async def test_a_server_that_is_switched_off_is_not_opened(cluster):
    context = Context(
        configured("featureGates: {VisibilityOnDemand: false}\nmetrics: {bindAddress: '0'}"), cluster.client
    )
    assert Observability(context, SchedulingController(context), (), cluster.client, TlsOptions()).servers == []
