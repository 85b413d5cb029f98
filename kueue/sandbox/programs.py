"""This module fetches pinned programs from conda-forge into the user's cache, the first time that each is needed."""

import asyncio
import fcntl
import os
import shutil
import sys
from pathlib import Path
from subprocess import DEVNULL, PIPE
from typing import NamedTuple

from kueue.sandbox.errors import SandboxError
from kueue.sandbox.process import tied_to_parent

CHANNEL = "conda-forge"
KUBERNETES_VERSION = os.environ.get("KUEUE_KUBERNETES_VERSION") or "1.34.3"


class Program(NamedTuple):
    package: str
    version: str
    executable: str


PROGRAMS = {
    "etcd": Program("etcd", "3.4.16", "etcd"),
    "kube-apiserver": Program("kubernetes-server", KUBERNETES_VERSION, "kube-apiserver"),
    "kube-controller-manager": Program("kubernetes-server", KUBERNETES_VERSION, "kube-controller-manager"),
    "kube-scheduler": Program("kubernetes-server", KUBERNETES_VERSION, "kube-scheduler"),
    "kubectl": Program("kubernetes-client", KUBERNETES_VERSION, "kubectl"),
    "helm": Program("kubernetes-helm", "4.2.0", "helm"),
    "helm3": Program("kubernetes-helm", "3.19.0", "helm"),
    "kustomize": Program("kustomize", "5.8.1", "kustomize"),
    "prometheus": Program("prometheus", "2.34.0", "prometheus"),
}


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "kueue-py"


async def program(name: str) -> Path:
    """Return the path of one of `PROGRAMS`. Once it is in the cache, this uses no network."""
    wanted = PROGRAMS[name]
    prefix = cache_folder() / f"{wanted.package}-{wanted.version}"
    complete = prefix / ".complete"
    if not complete.exists():
        prefix.parent.mkdir(parents=True, exist_ok=True)
        with (prefix.parent / "fetch.lock").open("w") as lock:
            await _acquire(lock.fileno())
            if not complete.exists():
                shutil.rmtree(prefix, ignore_errors=True)  # What an interrupted fetch left.
                await _fetch(wanted, prefix)
                complete.touch()
    return prefix / "bin" / wanted.executable


async def _acquire(descriptor: int) -> None:
    # Polled, because a thread that is blocked in flock cannot be cancelled.
    while True:
        try:
            return fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            await asyncio.sleep(0.2)


async def _fetch(wanted: Program, prefix: Path) -> None:
    what = f"{wanted.package} {wanted.version} from {CHANNEL}"
    print(f"Fetching {what} into {prefix}", file=sys.stderr, flush=True)
    command = sys.executable, "-m", "kueue.sandbox.fetch", CHANNEL, f"{wanted.package} =={wanted.version}", prefix
    child = await asyncio.create_subprocess_exec(*command, stdin=DEVNULL, stdout=PIPE, **tied_to_parent())
    try:
        error_output, _ = await child.communicate()
    finally:
        if child.returncode is None:
            child.kill()
            await child.wait()
    if child.returncode:
        cause = error_output.decode(errors="replace").strip() or f"the installer exited with status {child.returncode}"
        raise SandboxError(f"cannot fetch {what}: {cause}")
