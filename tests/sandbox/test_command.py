import contextlib
import os
import pty
import re
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from kueue.cli.commands.sandbox import _those_that_fit
from kueue.sandbox.demo import EXAMPLE_JOBS, JobProgress
from tests.support.chart import documented
from tests.support.live.kubernetes_version import MINOR
from tests.support.live.processes import children_of, is_alive
from tests.support.waiting import eventually

ROOT = Path(__file__).parents[2]
COMMAND = [sys.executable, "-m", "kueue", "sandbox"]
HEAD = "apiVersion: config.kueue.x-k8s.io/v1beta2\nkind: Configuration\n"


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    """Where the command makes its folder."""
    folder = tmp_path / "with space"
    folder.mkdir()
    monkeypatch.setenv("KUBECACHEDIR", str(tmp_path / "kubectl-cache"))
    monkeypatch.setenv("TMPDIR", str(folder))
    return folder


@contextlib.contextmanager
def started(*arguments, terminal=False):
    """The process, and a function that gives its output so far."""
    ours, theirs = pty.openpty() if terminal else os.pipe()
    environment = {**os.environ, "TERM": "xterm", "COLUMNS": "120", "LINES": "40"}
    process = subprocess.Popen([*COMMAND, *arguments], stdout=theirs, stderr=theirs, env=environment)
    os.close(theirs)
    received = bytearray()

    def read():
        with contextlib.suppress(OSError):  # How a terminal ends.
            while chunk := os.read(ours, 65536):
                received.extend(chunk)

    reader = threading.Thread(target=read)
    reader.start()
    try:
        yield process, lambda: received.decode(errors="replace")
    finally:
        process.kill()
        process.wait()
        reader.join()
        os.close(ours)
        print(received.decode(errors="replace")[-5000:])


async def shown(process, output, pattern):
    await eventually(lambda: re.search(pattern, output()) or process.poll() is not None, timeout=240)
    assert re.search(pattern, output())


def shell(*lines):
    return subprocess.check_output(["sh", "-ec", "\n".join(lines)], cwd=ROOT, text=True)


async def follow_the_readme(exports):
    """In a shell that has not activated the environment."""
    opening = ["PATH=/usr/bin:/bin", *exports]
    commands, [shown] = (documented("Submit a Job", language, "../README.md") for language in ("sh", "text"))
    shell(*opening, *commands)

    def lines(text):
        return set(re.sub(r"(?<=start by )\S+|(?<=Start: in )\w+", "", text).splitlines())

    def explains_as_shown():
        assert lines(shown) - lines(shell(*opening, commands[-1].splitlines()[-1])) == {"  ..."}

    await eventually(explains_as_shown)


async def exit_status(process):
    await eventually(lambda: process.poll() is not None, timeout=240)
    return process.returncode


async def test_in_a_pipe_the_jobs_wait_their_turn_and_finish(temporary):
    with started("--exit-when-done") as (process, output):
        assert await exit_status(process) == 0
    assert "\x1b" not in output()
    changes = re.findall(r"^\d\d:\d\d:\d\d default/(train-\d) (\w+)", output(), re.MULTILINE)
    assert dict(changes) == {f"train-{number + 1}": "Succeeded" for number in range(EXAMPLE_JOBS)}
    assert sum(state == "Waiting" for _, state in changes) >= 2
    assert "Running on on-demand" in output()
    assert "Running on spot" in output()
    assert not list(temporary.iterdir())


@pytest.mark.skipif(MINOR < 32, reason="a Job's managedBy is gated before Kubernetes 1.32")
async def test_with_two_workers_the_jobs_are_spread_over_both(temporary):
    with started("--exit-when-done", "--workers", "2") as (process, output):
        assert await exit_status(process) == 0
    places = dict(re.findall(r"default/(train-\d) Succeeded on (\S+)", output()))
    assert (len(places), set(places.values())) == (EXAMPLE_JOBS, {"worker-1", "worker-2"})
    assert not list(temporary.iterdir())


async def test_on_a_terminal_the_manuals_commands_work_and_ctrl_c_cleans_up(temporary, tmp_path):
    config = tmp_path / "config.yaml"
    config.write_text(HEAD + "leaderElection: {resourceName: from-the-file}\n")
    with started("--empty", "--config", config, terminal=True) as (process, output):
        await shown(process, output, "Ctrl-C stops it")
        exports = re.findall(r"^  (export .*?)\r?$", output(), re.MULTILINE)
        manual = re.findall(r"^kubectl .*", (ROOT / "docs/sandbox.md").read_text(), re.MULTILINE)
        assert re.search(r"job\.batch/train-\w+ created", shell(*exports, *manual))
        await follow_the_readme(exports)
        await shown(process, output, r"default/train-\w+ +experiments +\x1b\[32mSucceeded")
        assert "from-the-file" in shell(*exports, "kubectl get leases -n kueue-system")
        children = children_of(process.pid)
        process.send_signal(signal.SIGINT)
        assert await exit_status(process) == 0
    assert len(children) == 5
    assert not any(map(is_alive, children))
    assert not list(temporary.iterdir())


async def test_sigterm_during_the_start_cleans_up_and_keeps_a_chosen_folders_logs(tmp_path):
    with started("--exit-when-done", "--folder", tmp_path) as (process, _):
        await eventually(lambda: (tmp_path / "kube-apiserver.log").exists(), timeout=240)
        children = children_of(process.pid)
        process.terminate()
        assert await exit_status(process) == 130
    assert children
    assert not any(map(is_alive, children))
    assert {path.name for path in tmp_path.iterdir()} == {"etcd.log", "kube-apiserver.log", "url"}


@pytest.mark.parametrize(
    ("arguments", "stdin", "message"),
    [
        (["--config", "-"], HEAD + "leaderElecton: {}", "leaderElecton: "),
        (["--config", "-"], "- a list", "must hold a mapping"),
        (["--config", "no-such-file.yaml"], "", "no-such-file.yaml"),
        (["--empty", "--exit-when-done"], "", "no Jobs"),
    ],
)
def test_bad_input_is_refused_before_anything_starts(arguments, stdin, message):
    result = subprocess.run([*COMMAND, *arguments], input=stdin, capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr.startswith("Error: ")
    assert message in result.stderr


def test_ended_jobs_make_room_on_a_short_screen():
    rows = [JobProgress(name, "q", state, "") for name, state in zip("abcd", ["Waiting", "Failed"] * 2, strict=True)]
    assert [row.job for row in _those_that_fit(rows, 3)] == ["a", "c", "d"]
    assert _those_that_fit(rows, 10) == rows
