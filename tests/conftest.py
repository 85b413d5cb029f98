"""This module defines the fixtures that start control planes and clusters, and the markers that configure them."""

import signal
from pathlib import Path

import pytest

from kueue.sandbox.control_plane import ControlPlane

pytest.register_assert_rewrite("tests.support")

MANAGER_LOG = pytest.StashKey()
MARKERS = (
    "control_plane(**options): options for the module's bare ControlPlane",
    "manager_config(overrides): a merge patch for the shipped configuration of the cluster's manager",
    "manager_errors(*patterns): errors that the manager may log, or be refused with, in this test",
)
# These long tests mostly wait. They start first, so that no pytest worker is left running alone at the end.
LONGEST_FILES = ("tests/sandbox/test_command.py", "tests/multikueue/test_three_clusters.py", "tests/chaos/")


def pytest_addoption(parser):
    parser.addoption(
        "--cluster",
        type=Path,
        metavar="FOLDER",
        help="use the cluster that tests.support.live.persistent_cluster holds",
    )


def pytest_configure(config):
    for marker in MARKERS:
        config.addinivalue_line("markers", marker)
    # A shell starts a background job with SIGINT ignored, and every program that a test starts would inherit that.
    # A handler is not inherited, so with this one the tests can interrupt those programs as a user would.
    if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
        signal.signal(signal.SIGINT, lambda *_: None)


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: not item.nodeid.startswith(LONGEST_FILES))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.failed and (log := item.stash.get(MANAGER_LOG, None)):
        report.sections.append(("manager's log", "\n".join(log().splitlines()[-40:])))
    return report


@pytest.fixture(scope="module")
async def control_plane(request, tmp_path_factory):
    """A bare API server for one module. `pytestmark = pytest.mark.control_plane(...)` passes it options."""
    marker = request.node.get_closest_marker("control_plane")
    folder = tmp_path_factory.mktemp("control-plane")
    async with ControlPlane(folder, **(marker.kwargs if marker else {})) as plane:
        yield plane


@pytest.fixture(scope="session")
async def cluster(request, tmp_path_factory):
    """Everything installed and running. Each test that uses it gets a namespace, and is cleaned up after."""
    from tests.support.live.cluster import Cluster
    from tests.support.live.persistent_cluster import kept_cluster, new_cluster

    kept = request.config.getoption("--cluster")
    async with kept_cluster(kept) if kept else new_cluster(tmp_path_factory.mktemp("cluster")) as installation:
        cluster = Cluster(installation)
        try:
            await cluster.use_configuration({})
            yield cluster
        finally:
            cluster.manager.kill()


@pytest.fixture(autouse=True)
def _isolate_in_the_cluster(request):
    if "cluster" in request.fixturenames and hasattr(request.getfixturevalue("cluster"), "begin_test"):
        request.getfixturevalue("_cluster_test")


@pytest.fixture
async def _cluster_test(request, cluster):
    from tests.support.live.manager_errors import complaints

    await cluster.use_configuration(_overrides(request.node))
    start = cluster.manager.log_path.stat().st_size

    def log():
        return "".join([cluster.manager.log(start), *(replica.log() for replica in cluster.replicas)])

    request.node.stash[MANAGER_LOG] = log
    await cluster.begin_test()
    yield
    expected = [pattern for marker in request.node.iter_markers("manager_errors") for pattern in marker.args]
    unexpected = complaints(log(), cluster.manager_requests(), expected)
    await cluster.end_test()
    if unexpected:
        pytest.fail("\n".join(["The manager complained:", *unexpected[:10]]), pytrace=False)


def _overrides(item):
    marker = item.get_closest_marker("manager_config")
    return marker.args[0] if marker else {}
