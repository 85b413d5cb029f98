"""This module builds runs for the tests of the record of runs."""

from kueue.accounting.run import Held, Run


def run(number=0, *, start=1000, seconds=60, cpus=1, borrowed=0, **fields):
    held = (Held("spot", "cpu", cpus * 1000, borrowed * 1000, cpus * 1000),)
    whose = (f"uid-{number}", "team", f"job-a{number}-12345", f"Job/a{number}", "ada", "main", "shared")
    return Run(*whose, 0, 1, start, start, start + seconds, "Succeeded", False, held)._replace(**fields)
