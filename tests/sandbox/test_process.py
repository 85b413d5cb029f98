import shutil
import signal
import socket
import subprocess
import sys

import pytest

from kueue.sandbox.errors import SandboxError
from kueue.sandbox.ports import LOOPBACK, Ports
from kueue.sandbox.process import Process
from tests.support.live.processes import is_alive
from tests.support.waiting import eventually

PARENT = """
import pathlib, sys
from kueue.sandbox.process import Process
child = Process("child", pathlib.Path(sys.argv[1]))
child.spawn(["sleep", "300"], {})
print(child.pid, flush=True)
input()
"""


@pytest.fixture
def ports():
    ports = Ports()
    yield ports
    ports.release()


async def test_a_child_dies_with_a_parent_that_is_killed(tmp_path):
    with subprocess.Popen([sys.executable, "-c", PARENT, tmp_path], stdin=-1, stdout=-1) as parent:
        child = int(parent.stdout.readline())
        assert is_alive(child)
        parent.kill()
    await eventually(lambda: not is_alive(child))


async def test_a_process_that_exits_before_it_is_ready_is_reported_with_its_log(tmp_path, ports):
    process = Process("server", tmp_path)
    process.spawn(["sh", "-c", "echo no such flag >&2; exit 3"], {})
    with pytest.raises(SandboxError, match="server exited with status 3:\nno such flag"):
        await process.wait_until_ready(f"http://{LOOPBACK}:{ports.take()}/")


async def test_a_full_disk_is_named_when_a_process_could_not_log_it(tmp_path, monkeypatch):
    full = shutil.disk_usage(tmp_path)._replace(free=0)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: full)
    process = Process("etcd", tmp_path)
    process.spawn(["false"], {})
    await process.wait()
    with pytest.raises(SandboxError, match=r"etcd exited with status 1:\nThe disk that holds .* is full"):
        process.check()


async def test_a_process_that_ignores_sigterm_is_killed(tmp_path):
    process = Process("stubborn", tmp_path)
    process.spawn(["sh", "-c", "trap '' TERM; echo deaf; exec sleep 300"], {})
    await eventually(lambda: "deaf" in process.log())
    assert await process.stop(grace_seconds=0.1) == -signal.SIGKILL


def test_a_port_that_is_taken_but_not_yet_used_goes_to_no_other_run(ports):
    ours = {ports.take() for _ in range(5)}
    script = "from kueue.sandbox.ports import Ports; ports = Ports(); print(*(ports.take() for _ in range(5)))"
    theirs = set(map(int, subprocess.check_output([sys.executable, "-c", script]).split()))
    assert len(ours | theirs) == 10


def test_a_port_that_a_stranger_listens_on_is_passed_over(ports):
    with socket.create_server((LOOPBACK, ports.take())) as stranger:
        ports.release()
        assert stranger.getsockname()[1] not in {ports.take() for _ in range(5)}
