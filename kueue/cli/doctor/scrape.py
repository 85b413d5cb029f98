"""This module reads the manager's metrics by running a command that the user gives.

The metrics need a bearer token, and the API server's proxy would drop it.
"""

import asyncio
import re
import subprocess

SECONDS = 60


class NoScrape(Exception):
    """The command gave no metrics of a manager."""


async def scrape(command: str) -> str:
    try:
        done = await asyncio.to_thread(
            subprocess.run, command, shell=True, capture_output=True, text=True, errors="replace", timeout=SECONDS
        )
    except subprocess.TimeoutExpired:
        raise NoScrape(f"the command of --scrape-with did not end within {SECONDS} s") from None
    if done.returncode:
        raise NoScrape(f"the command of --scrape-with ended with status {done.returncode}: {_excerpt(done.stderr)}")
    if not re.search(r"^kueue_\w+", done.stdout, re.MULTILINE):
        raise NoScrape(f"the command of --scrape-with printed none of the manager's metrics: {_excerpt(done.stdout)}")
    return str(done.stdout)


def _excerpt(text: str) -> str:
    return " ".join(text.split())[:200] or "it said nothing"
