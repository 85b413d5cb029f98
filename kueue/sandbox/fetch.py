"""This module installs one conda package: `python -m kueue.sandbox.fetch CHANNEL SPEC PREFIX`.

It runs as a separate process because Rattler's threads outlive its calls and crash the interpreter at shutdown. This
process ends with `os._exit`, which skips the shutdown.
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
