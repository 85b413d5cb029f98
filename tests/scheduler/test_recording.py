"""The recording can show that a change keeps the scheduler's behaviour only if it is the same in every run."""

import os
import subprocess
import sys
from pathlib import Path

from tests.scheduler.recording import RecordedCluster


def test_a_seed_gives_the_same_lines_each_time_and_another_seed_gives_others():
    first, again, other = (RecordedCluster(seed).play() for seed in (0, 0, 1))
    assert first == again != other
    assert all(any(f"['{kind}'" in line for line in first) for kind in ("decide", "wait", "why"))


def test_the_command_prints_the_same_whatever_the_order_of_sets():
    def record(hash_seed):
        command = [sys.executable, "-m", "tests.scheduler.recording", "8"]
        environment = os.environ | {"PYTHONHASHSEED": hash_seed}
        return subprocess.check_output(command, cwd=Path(__file__).parents[2], env=environment, text=True).splitlines()

    lines = record("1")
    assert lines == record("2")
    assert {line.split()[0] for line in lines} == set("01234567")
