"""This test checks which tests `make test-pure` runs."""

import re
import subprocess
import sys
from pathlib import Path

SAMPLE = """
import subprocess

def test_pure():
    assert 1 + 1 == 2

def test_wrong():
    assert 1 + 1 == 3

def test_live(cluster):
    raise AssertionError

def test_program():
    subprocess.run(["true"])

def test_program_whose_failure_is_caught():
    try:
        subprocess.run(["true"])
    except BaseException as error:
        raise RuntimeError from error
"""


def test_only_tests_that_start_no_process_run_and_their_failures_count(tmp_path):
    (sample := tmp_path / "test_sample.py").write_text(SAMPLE)
    command = [sys.executable, "-m", "pytest", "-p", "tests.pure", "-m", "pure", "-v", str(sample)]
    output = subprocess.run(command, cwd=Path(__file__).parent.parent, capture_output=True, text=True).stdout
    assert dict(re.findall(r"::test_(\w+) ([A-Z]+)", output)) == {
        "pure": "PASSED",
        "wrong": "FAILED",
        "program": "SKIPPED",
        "program_whose_failure_is_caught": "SKIPPED",
    }
