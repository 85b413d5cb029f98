import pytest

from tests.support.live.from_kueue import TakeoverScenario
from tests.support.live.simulated_node import simulated_node
from tests.support.live.takeover import peer


@pytest.mark.timeout(900)
@pytest.mark.parametrize("installer", ["kubectl", "helm", "helm3"])
async def test_a_takeover_from_kueue_and_the_way_back_disturb_no_job(installer, tmp_path):
    binary, _, _ = map(peer, ("BINARY", "MANIFESTS", "CHART"))
    async with simulated_node(tmp_path, binary) as (plane, client):
        await TakeoverScenario(plane, client, installer).tell()
