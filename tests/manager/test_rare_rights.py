"""These tests use the rights that the manager needs only now and then. tests/rights.py checks that each has a test."""

import pytest

import kueue
from kueue.api import names
from kueue.api.frameworks import FRAMEWORKS
from kueue.install.naming import Install
from kueue.jobs.kinds.batch import BatchJob
from kueue.jobs.multikueue.kinds import MultiKueueAdapters
from kueue.kube.client.discovery import Discovery
from kueue.kube.client.rest import Client
from kueue.objects import builtin
from kueue.objects.meta import owner_reference
from kueue.objects.patches import merged
from kueue.state.scope import Ownership, Scope
from kueue.webhooks.jobs import JobHooks
from kueue.webhooks.lookup import Lookup
from kueue.webhooks.review import Review
from tests.support import builders, kinds
from tests.support.queueing import is_running
from tests.support.states import FedClusterState
from tests.support.waiting import eventually

pytestmark = pytest.mark.manager_config({"objectRetentionPolicies": {"workloads": {"afterDeactivatedByKueue": "0s"}}})


async def test_a_webhook_whose_informers_are_empty_reads_what_it_needs(cluster):
    await cluster.queue(cpu=2)
    await cluster.queue("checked", admissionChecksStrategy={"admissionChecks": [{"name": "absent"}]})
    manifest = builders.job("part", count=4, annotations={names.JOB_MIN_PARALLELISM: "1"})
    running = await cluster.until(await cluster.create(manifest), is_running)
    state, account = FedClusterState(), cluster.installation.username.split(":")[2:]
    scope, kubeconfig = Scope.from_config(state.config), await cluster.plane.service_account_kubeconfig(*account)
    async with await Client.connect(kubeconfig, user_agent=f"kueue/{kueue.__version__}") as client:
        lookup = Lookup(
            state, lambda *_: None, Discovery(client).find, MultiKueueAdapters(state.config, [BatchJob()]).of
        )
        hooks = JobHooks(BatchJob(), scope, lookup)

        await hooks.mutate(again := Review(merged(running, manifest), running))
        assert (again.obj["spec"]["parallelism"], is_running(again.obj)) == (2, True)

        new = builders.job("new", "checked", namespace=cluster.namespace, pod={"priorityClassName": "absent"})
        await hooks.mutate(review := Review(new, None))
        await hooks.validate(review)
        assert 'PriorityClass "absent" does not exist' in review.warnings[0]

        for resource in (*FRAMEWORKS.values(), builtin.REPLICA_SETS):
            owner = owner_reference(merged(builders.make(resource, "gone"), {"metadata": {"uid": "1"}}))
            orphan = merged(new, {"metadata": {"ownerReferences": [owner]}})
            assert (await scope.lineage(orphan, lookup.find)).ownership is Ownership.ORPHAN


async def test_a_deactivated_job_of_a_custom_kind_is_deleted(cluster):
    sample = kinds.SAMPLES["JobSet"]
    await kinds.install(cluster.client, sample.resource)
    await cluster.queue()
    await cluster.gone(await cluster.create(merged(sample.job(), {"metadata": {"labels": {names.MAX_EXEC_TIME: "1"}}})))


async def test_a_deleted_certificate_secret_is_made_again(cluster):
    install = Install()
    key = f"{install.namespace}/{install.certificate_secret}"
    before = await cluster.client.get(builtin.SECRETS, key)
    await cluster.client.delete(builtin.SECRETS, key)

    async def has_a_new_certificate():
        secret = await cluster.client.find(builtin.SECRETS, key) or {}
        assert secret["data"]["tls.crt"] != before["data"]["tls.crt"]

    await eventually(has_a_new_certificate)
    await cluster.manager.restart()
    assert not is_running(await cluster.create(builders.job("after")))
