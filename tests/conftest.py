import shutil

import pytest

from kueue.sandbox.control_plane import ControlPlane

pytest.register_assert_rewrite("tests.support")


@pytest.fixture(scope="module")
async def control_plane(request, tmp_path_factory):
    """A bare API server for one module. `pytestmark = pytest.mark.control_plane(...)` passes it options."""
    marker = request.node.get_closest_marker("control_plane")
    folder = tmp_path_factory.mktemp("control-plane")
    async with ControlPlane(folder, **(marker.kwargs if marker else {})) as plane:
        yield plane
    shutil.rmtree(folder / "private")


def pytest_configure(config):
    config.addinivalue_line("markers", "control_plane(**options): options for the module's bare ControlPlane")
