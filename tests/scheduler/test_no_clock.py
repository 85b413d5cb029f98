"""The scheduler may use `datetime` for calendar arithmetic, so ruff bans just the calls that read the clock."""

import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.parametrize(("path", "findings"), [("kueue/scheduler/plugins/new.py", 4), ("kueue/cli/new.py", 0)])
def test_lint_refuses_to_read_the_clock_only_in_the_scheduler(path, findings):
    source = (
        "from datetime import date, datetime\n\ndatetime.now()\ndatetime.utcnow()\ndatetime.today()\ndate.today()\n"
    )
    command = [sys.executable, "-m", "ruff", "check", "--output-format=concise", f"--stdin-filename={path}"]
    result = subprocess.run(command, input=source, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert (result.stdout.count("TID251"), result.returncode) == (findings, int(findings > 0)), result.stderr
