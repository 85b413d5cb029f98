import pytest
import yaml

from kueue.api.resources import CLUSTER_QUEUES, WORKLOADS
from kueue.kube.client.errors import Forbidden
from kueue.kube.client.rest import Client
from kueue.objects.builtin import JOBS, LEASES, PODS
from tests.support.builders import job
from tests.support.live.manager_errors import complaints
from tests.support.waiting import eventually

QUICK_LEASE = {"leaderElection": {"leaseDuration": "8s", "renewDeadline": "6s", "retryPeriod": "500ms"}}


async def run_a_job(cluster):
    await cluster.queue()
    await cluster.until(await cluster.create(job("running")), lambda job: job["status"]["ready"] == 1)


async def test_what_a_test_made_is_gone_before_the_next(cluster):
    await run_a_job(cluster)
    namespace, name = cluster.namespace, cluster.name("main")
    await cluster.end_test()
    await cluster.begin_test()
    assert cluster.namespace != namespace
    assert [await cluster.client.list(resource, namespace) for resource in (JOBS, PODS, WORKLOADS)] == [[], [], []]
    assert await cluster.client.find(CLUSTER_QUEUES, name) is None


@pytest.mark.manager_errors("Forbidden: delete .*/leases/not-ours")
async def test_a_request_that_the_managers_role_forbids_is_a_complaint(cluster):
    account = cluster.installation.username.split(":")[2:]
    async with await Client.connect(await cluster.plane.service_account_kubeconfig(*account)) as client:
        with pytest.raises(Forbidden):
            await client.delete(LEASES, "default/not-ours")
    [complaint] = await eventually(lambda: complaints("", cluster.manager_requests()))
    assert complaint.startswith("Forbidden: delete /apis/coordination.k8s.io/v1/namespaces/default/leases/not-ours")


def test_only_unexpected_errors_in_the_log_are_complaints():
    lines = [
        '{"level":"info","msg":"error"}',
        '{"level":"error","msg":"A"}',
        '{"level":"error","msg":"B"}',
        "Traceback",
    ]
    assert complaints("\n".join(lines), [], expected=['"B"']) == [lines[1], lines[3]]


async def test_the_manager_is_not_restarted_for_the_configuration_that_it_has(cluster):
    before = cluster.manager.pid
    await cluster.use_configuration({})
    assert cluster.manager.pid == before


@pytest.mark.manager_config(QUICK_LEASE)
async def test_a_second_replica_can_take_over_the_traffic_and_the_marked_configuration(cluster):
    replica = await cluster.start_replica()
    used = yaml.safe_load((cluster.plane.folder / f"{replica.name}-config.yaml").read_text())
    assert used["leaderElection"]["leaseDuration"] == "8s"
    await replica.take_traffic()
    assert await cluster.manager.stop() == 0
    await run_a_job(cluster)
