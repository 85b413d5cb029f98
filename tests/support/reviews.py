"""This module runs the webhook server over a hand-built cluster state, and has a valid object of each kind."""

import contextlib

import orjson
from aiohttp.test_utils import TestClient, TestServer

from kueue.api import validation
from kueue.api.frameworks import FRAMEWORKS
from kueue.install.webhooks import CONVERSION_PATH, Hook
from kueue.jobs.multikueue.kinds import MultiKueueAdapters
from kueue.jobs.registry import adapters_for
from kueue.objects import builtin, key_of
from kueue.state.scope import Scope
from kueue.webhooks.app import application
from kueue.webhooks.lookup import Lookup
from tests.support import builders as b
from tests.support import kinds, pods
from tests.support.live.cluster import resource_of
from tests.support.states import FedClusterState

JOBS = {
    **{kind: sample.job() for kind, sample in kinds.SAMPLES.items() if kind != "Render"},
    "Pod": pods.pod("sample", group="group", of=2),
    "Deployment": pods.parent(builtin.DEPLOYMENTS, "sample"),
    "StatefulSet": pods.parent(pods.STATEFUL_SETS, "sample"),
    "LeaderWorkerSet": pods.leader_worker_set("sample", 2, 2, leader_cpu=1),
}
_CONFIGURATION = {
    "featureGates": {"SparkApplicationIntegration": True},
    "integrations": {**kinds.DECLARED, "frameworks": list(FRAMEWORKS)},
}


class Webhooks:
    def __init__(self, client, state):
        self.client = client
        self.state = state

    async def post(self, path, **request):
        body = {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {"uid": "1", **request}}
        async with self.client.post(path, data=orjson.dumps(body)) as reply:
            assert reply.status == 200, await reply.text()
            return orjson.loads(await reply.read())["response"]

    async def review(self, action, obj, old=None):
        placed = [each and {**each, "metadata": {"namespace": "team", **each["metadata"]}} for each in (obj, old)]
        request = dict(zip(("object", "oldObject"), placed, strict=True))
        return await self.post(Hook(action, resource_of(obj)).path, userInfo={"username": "ada"}, **request)

    async def convert(self, obj, version):
        return await self.post(CONVERSION_PATH, objects=[obj], desiredAPIVersion=version)


@contextlib.asynccontextmanager
async def webhooks(*others):
    """`others` are stored objects of the kinds that the cluster state does not hold."""
    state = FedClusterState(
        "\n".join(f"{key}: {orjson.dumps(value).decode()}" for key, value in _CONFIGURATION.items())
    )
    state.put(b.make(builtin.NAMESPACES, "team", labels={"kubernetes.io/metadata.name": "team"}))
    state.put(b.flavor("spot"), b.cluster_queue("main", {"spot": {"cpu": 8}}), b.local_queue("main", "main"))
    needed = {(each["kind"], key_of(each)): each for sample in kinds.SAMPLES.values() for each in sample.needs}
    needed |= {(each["kind"], each["metadata"]["name"]): each for each in others}

    def cached(resource, key):
        return state.stored(resource, key) or needed.get((resource.kind, key.rpartition("/")[2]))

    async def fetch(resource, key):
        return cached(resource, key)

    config = state.config
    adapters = adapters_for(config.integrations, cached)
    lookup = Lookup(state, cached, fetch, MultiKueueAdapters(config, adapters).of)
    app = application(lookup, Scope.from_config(config), adapters, validation.Options(), config.integrations.frameworks)
    async with TestClient(TestServer(app)) as client:
        yield Webhooks(client, state)
