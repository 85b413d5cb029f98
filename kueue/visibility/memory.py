"""How near the container is to its memory limit. At the limit, Kubernetes has all its processes killed."""

import contextlib
from pathlib import Path

CGROUP = Path("/sys/fs/cgroup")
FULL = 0.9


def is_nearly_full() -> bool:
    """Cached files do not count, since the kernel can drop them. False where no limit can be read."""
    with contextlib.suppress(OSError, KeyError, ValueError):  # Version 2 spells no limit `max`.
        if (limit := CGROUP / "memory.max").exists():
            most = int(limit.read_text())
            return _statistics(CGROUP)["anon"] > FULL * most
        statistics = _statistics(CGROUP / "memory")
        return statistics["total_rss"] > FULL * statistics["hierarchical_memory_limit"]
    return False


def _statistics(folder: Path) -> dict[str, int]:
    return {name: int(value) for name, value in map(str.split, (folder / "memory.stat").read_text().splitlines())}
