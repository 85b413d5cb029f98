"""Installs one conda package, in a process of its own: `python -m kueue.sandbox.fetch CHANNEL SPEC PREFIX`.

Rattler's threads outlive its calls, and crash an interpreter that shuts down under them. This one never shuts down.
"""

import asyncio
import os
import sys
from pathlib import Path

import rattler


async def install(channel: str, spec: str, prefix: Path) -> None:
    downloads = prefix.parent / "downloads"
    progress = sys.stderr.isatty()
    records = await rattler.solve(
        [channel],
        [spec],
        gateway=rattler.Gateway(cache_dir=downloads / "index", show_progress=progress),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix, cache_dir=downloads / "packages", show_progress=progress)


if __name__ == "__main__":
    channel, spec, prefix = sys.argv[1:]
    try:
        asyncio.run(install(channel, spec, Path(prefix)))
    except Exception as error:  # Rattler's errors share no narrower base class.
        print(error, flush=True)  # Standard error is for the progress bars.
        os._exit(1)
    os._exit(0)
