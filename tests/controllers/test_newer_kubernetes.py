"""These tests impose the rules of later Kubernetes releases on this one, with an admission policy."""

import pytest

from kueue.kube.client.errors import Invalid
from kueue.objects import Resource, dig, key_of
from kueue.objects.builtin import JOBS
from tests.support import builders
from tests.support.live.kubernetes_version import MINOR
from tests.support.queueing import is_running
from tests.support.waiting import eventually

GROUP = "admissionregistration.k8s.io"
POLICIES = Resource(GROUP, "v1", "validatingadmissionpolicies", "ValidatingAdmissionPolicy", False)
BINDINGS = Resource(GROUP, "v1", "validatingadmissionpolicybindings", "ValidatingAdmissionPolicyBinding", False)


@pytest.fixture
async def templates_frozen_while_active(cluster, _cluster_test):
    name = cluster.name("frozen")
    rule = {"apiGroups": ["batch"], "apiVersions": ["v1"], "operations": ["UPDATE"], "resources": ["jobs"]}
    expression = "oldObject.status.?active.orValue(0) == 0 || object.spec.template == oldObject.spec.template"
    policy = {"matchConstraints": {"resourceRules": [rule]}, "validations": [{"expression": expression}]}
    here = {"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": cluster.namespace}}}
    binding = {"policyName": name, "validationActions": ["Deny"], "matchResources": here}
    await cluster.client.create(POLICIES, builders.make(POLICIES, name, spec=policy))
    await cluster.client.create(BINDINGS, builders.make(BINDINGS, name, spec=binding))
    probe = await cluster.create(builders.job("probe", queue=None, suspend=True, managedBy="example.com/test"))
    await cluster.patch(probe, {"status": {"active": 1}}, "status")

    async def is_enforced():
        patch = {"spec": {"template": {"spec": {"nodeSelector": {"a": "b"}}}}}
        try:
            await cluster.client.merge_patch(JOBS, key_of(probe), patch, dry_run=True)
        except Invalid:
            return True
        return False

    await eventually(is_enforced)
    yield
    for resource in (BINDINGS, POLICIES):
        await cluster.client.delete(resource, name)


@pytest.mark.skipif(MINOR < 32, reason="the test plays the Job controller, which takes spec.managedBy")
async def test_a_stopped_job_gets_its_template_back_once_its_pods_are_gone(cluster, templates_frozen_while_active):
    await cluster.create(builders.flavor(cluster.name("flavor"), nodeLabels={"instance-type": "spot"}))
    await cluster.queue()
    job = await cluster.until(await cluster.create(builders.job("a", managedBy="example.com/test")), is_running)
    await cluster.patch(job, {"status": {"active": 1, "startTime": "2026-01-01T00:00:00Z"}}, "status")
    workload = await cluster.workload_of(job)
    await cluster.patch(workload, {"spec": {"active": False}})
    await eventually(lambda: any(dig(each, "responseStatus", "code") == 422 for each in cluster.manager_requests()))
    await cluster.condition(workload, "QuotaReserved", "True")
    await cluster.patch(job, {"status": {"active": 0}}, "status")
    await cluster.condition(workload, "QuotaReserved", "False")
    assert "nodeSelector" not in (await cluster.get(job))["spec"]["template"]["spec"]
