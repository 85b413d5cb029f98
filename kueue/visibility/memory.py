"""This module tells when the container nears its memory limit, at which Kubernetes has all its processes killed."""

import contextlib
from pathlib import Path

CGROUP = Path("/sys/fs/cgroup")
FULL = 0.9


def is_nearly_full() -> bool:
    """Return True if the container is near its limit, and False if it is not or no limit can be read.

    The page cache does not count, since the kernel can drop it.
    """
    with contextlib.suppress(OSError, KeyError, ValueError):  # With no limit, cgroup v2 gives `max`.
        if (limit := CGROUP / "memory.max").exists():
            most = int(limit.read_text())
            return _statistics(CGROUP)["anon"] > FULL * most
        statistics = _statistics(CGROUP / "memory")
        return statistics["total_rss"] > FULL * statistics["hierarchical_memory_limit"]
    return False


def _statistics(folder: Path) -> dict[str, int]:
    return {name: int(value) for name, value in map(str.split, (folder / "memory.stat").read_text().splitlines())}
