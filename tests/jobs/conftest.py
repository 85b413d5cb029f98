"""These fixtures run one manager for every kind. The custom kinds are set up as docs/job-kinds.md says."""

import contextlib
import tomllib

import pytest

from kueue.kube.client.errors import NotFound
from kueue.objects import key_of
from tests.support import kinds


@pytest.fixture(scope="session")
async def own_kinds(cluster, tmp_path_factory):
    package = kinds.OWN_KINDS / "adapter"
    project = tomllib.loads((package / "pyproject.toml").read_text())["project"]
    ((group, entries),) = project["entry-points"].items()
    record = tmp_path_factory.mktemp("site") / "render_adapter-1.0.dist-info"
    record.mkdir()
    (record / "METADATA").write_text(f"Name: {project['name']}\nVersion: 1.0\n")
    (record / "entry_points.txt").write_text(f"[{group}]\n" + "".join(f"{k} = {v}\n" for k, v in entries.items()))
    await cluster.plane.kubectl("apply", "-f", kinds.OWN_KINDS / "rbac.yaml")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", f"{package}:{record.parent}", prepend=":")
        yield


@pytest.fixture
async def installed(own_kinds, cluster, _cluster_test):
    """Gives a kind's sample once its CRD is there, which is always after the manager has started."""
    used = []

    async def install(kind):
        sample = kinds.SAMPLES[kind]
        await kinds.install(cluster.client, sample.resource)
        used.append(sample.resource)
        return sample

    yield install
    for resource in used:
        with contextlib.suppress(NotFound):
            for job in await cluster.client.list(resource, cluster.namespace):
                await cluster.client.delete(resource, key_of(job))
