"""The image in a real Pod. `make e2e` runs these."""

import ssl
from base64 import b64decode

import aiohttp
import pytest

from kueue.api import resources
from kueue.objects import builtin
from kueue.objects.conditions import is_true
from tests.e2e.node import ADDRESS, real_node
from tests.support import builders
from tests.support.chart import documented
from tests.support.live.from_kueue import TakeoverScenario, sleeper
from tests.support.live.simulated_node import NAMES
from tests.support.live.takeover import Takeover, peer, wait_for_endpoints, wait_until_healthy
from tests.support.waiting import eventually

pytestmark = [pytest.mark.skipif(not ADDRESS, reason="needs the real node of `make e2e`"), pytest.mark.timeout(900)]


async def scrape(site):
    """At the metrics Service's cluster IP, verifying its certificate, as an account that may read metrics."""
    await site.shell(
        "kubectl create serviceaccount scraper\n"
        "kubectl create clusterrolebinding scraper --clusterrole=kueue-metrics-reader --serviceaccount=default:scraper"
    )
    headers = {"Authorization": f"Bearer {await site.plane.service_account_token('default', 'scraper')}"}
    tls = ssl.create_default_context(cadata=b64decode((await site.secret())["ca.crt"]).decode())
    service = (await site.client.get(builtin.SERVICES, f"{NAMES.namespace}/{NAMES.metrics_service}"))["spec"]
    url = f"https://{service['clusterIP']}:{service['ports'][0]['port']}/metrics"
    host = f"{NAMES.metrics_service}.{NAMES.namespace}.svc"
    async with aiohttp.ClientSession(headers=headers, raise_for_status=True) as session:
        return await (await session.get(url, ssl=tls, server_hostname=host)).text()


async def test_a_release_runs_a_real_container_through_a_queue(tmp_path):
    async with real_node(tmp_path) as (plane, client):
        site = Takeover(plane, client, "helm")
        install, helm_test = documented("Install with Helm", "sh")
        await site.shell(install)
        job = sleeper("greeter")
        job["spec"]["template"]["spec"]["containers"][0]["command"] = ["python3", "-c", "print(6 * 7)"]
        assert (await client.create(builtin.JOBS, job))["spec"]["suspend"]
        assert "Succeeded" in await site.shell(helm_test)
        await wait_for_endpoints(client, NAMES.deployment)

        await client.create(resources.RESOURCE_FLAVORS, builders.flavor("plain"))
        await client.create(resources.CLUSTER_QUEUES, builders.cluster_queue("team", {"plain": {"cpu": "100m"}}))
        await client.create(resources.LOCAL_QUEUES, builders.local_queue("main", "team"))
        await client.create(builtin.JOBS, sleeper("too-large", count=2))
        await site.shell("kubectl wait job/greeter --for=condition=Complete --timeout=180s")
        assert await site.shell("kubectl logs job/greeter") == "42\n"

        async def one_has_finished():
            return [is_true(each, "Finished") for each in await client.list(resources.WORKLOADS)] == [True, False]

        await eventually(one_has_finished)
        path = f"/apis/{resources.VISIBILITY_GROUP}/v1beta2/clusterqueues/team/pendingworkloads"
        [waiting] = (await client.request("GET", path))["items"]
        assert waiting["metadata"]["name"].startswith("job-too-large-")
        admitted = [line for line in (await scrape(site)).splitlines() if line.startswith("kueue_admitted_workloads_")]
        assert [float(line.split()[-1]) for line in admitted if 'cluster_queue="team"' in line] == [1]
        await wait_until_healthy(plane)
        [pod] = await client.list(builtin.PODS, NAMES.namespace)
        assert pod["status"]["containerStatuses"][0]["restartCount"] == 0


@pytest.mark.parametrize("installer", ["helm", "kubectl"])
async def test_a_takeover_from_kueue_and_the_way_back_disturb_no_container(installer, tmp_path):
    image, _, _ = map(peer, ("IMAGE", "MANIFESTS", "CHART"))
    async with real_node(tmp_path, image) as (plane, client):
        await TakeoverScenario(plane, client, installer).tell()
