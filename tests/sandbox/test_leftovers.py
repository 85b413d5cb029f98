"""What a killed sandbox leaves behind goes at the next start, and nothing else does."""

import subprocess
import sys

import pytest

from kueue.sandbox.control_plane import ControlPlane
from kueue.sandbox.errors import SandboxError
from kueue.sandbox.folders import OwnedFolder
from tests.sandbox.test_command import started, temporary  # noqa: F401 (a fixture)
from tests.support.waiting import eventually

KILLED = """
import os, pathlib, sys
from kueue.sandbox.control_plane import ControlPlane
plane = ControlPlane(pathlib.Path(sys.argv[1]))
os.kill(os.getpid(), 9)
"""


def leave_behind(folder):
    subprocess.run([sys.executable, "-c", KILLED, folder])
    assert list(folder.rglob("*.key"))


async def test_the_next_start_removes_a_killed_sandboxs_folder_and_no_other(temporary, tmp_path):  # noqa: F811
    with started("--empty"):  # It ends with SIGKILL.
        await eventually(lambda: list(temporary.glob("*/private/ca.key")), timeout=120)
    chosen, of_the_user, in_use = tmp_path / "chosen", temporary / "kueue-sandbox-notes", temporary / "kueue-sandbox-2"
    leave_behind(chosen / "worker-3")
    of_the_user.mkdir()
    in_use.mkdir()
    owned = OwnedFolder(in_use)

    with started("--empty", "--folder", chosen):
        await eventually(lambda: (chosen / "kubeconfig").exists(), timeout=120)
    assert set(temporary.iterdir()) == {of_the_user, in_use}
    assert [path.name for path in (chosen / "worker-3").iterdir()] == ["url"]
    owned.remove()


def test_a_folder_can_be_used_again_after_a_kill_but_not_while_it_is_in_use(tmp_path):
    leave_behind(tmp_path)
    plane = ControlPlane(tmp_path)
    with pytest.raises(SandboxError, match="already holds a control plane"):
        ControlPlane(tmp_path)
    assert plane.ca_file.exists()
    plane.close()


def test_a_folder_of_the_users_named_private_is_kept(tmp_path):
    (tmp_path / "private").mkdir()
    with pytest.raises(SandboxError, match="already holds"):
        ControlPlane(tmp_path)
    assert (tmp_path / "private").exists()
