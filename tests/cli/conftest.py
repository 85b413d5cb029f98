import pytest

from tests.support.live.cli import Shell
from tests.support.waiting import eventually


@pytest.fixture
async def admin(cluster, _cluster_test):
    return await Shell.of_administrator(cluster)


@pytest.fixture
async def user(cluster, _cluster_test):
    """Has only kueue-batch-user-role, and only in the test's namespace."""
    shell = await Shell.of_user(cluster, "alice", "kueue-batch-user-role")

    async def has_the_role():
        assert (await shell.run("list", "workload")).exit_code == 0

    await eventually(has_the_role)
    return shell
