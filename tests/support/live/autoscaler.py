"""This module helps tests to act as the cluster autoscaler."""

from kueue.api import names
from kueue.api.resources import ADMISSION_CHECKS, GROUP, PROVISIONING_REQUEST_CONFIGS
from kueue.state.provisioning.requests import REQUESTS
from tests.support import kinds
from tests.support.builders import make


def config_of(cluster, **spec):
    return make(PROVISIONING_REQUEST_CONFIGS, cluster.name("config"), spec={"provisioningClassName": "atomic", **spec})


def check_of(cluster):
    parameters = {"apiGroup": GROUP, "kind": PROVISIONING_REQUEST_CONFIGS.kind, "name": cluster.name("config")}
    spec = {"controllerName": names.PROVISIONING_CHECK, "parameters": parameters}
    return make(ADMISSION_CHECKS, cluster.name("check"), spec=spec)


async def provisioning_check(cluster, **config):
    """Install the CRD and make the check. Returns a ClusterQueue's `admissionChecksStrategy`."""
    await kinds.install(cluster.client, REQUESTS)
    await cluster.create(config_of(cluster, **config), check_of(cluster))
    return {"admissionChecks": [{"name": cluster.name("check")}]}


async def request_of(cluster, workload, attempt=1, holds=bool):
    name = f"{workload['metadata']['name']}-{cluster.name('check')}-{attempt}"
    return await cluster.until(make(REQUESTS, name), holds)
