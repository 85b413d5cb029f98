"""This module runs child processes that log to a file and cannot outlive their parent."""

import asyncio
import ctypes
import os
import shutil
import signal
import ssl
import subprocess
from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import aiohttp

from kueue.sandbox.errors import SandboxError

START_SECONDS = 180
# etcd sets aside 64 MB for each of two log files, and fails if it cannot.
_NEEDED_DISK_BYTES = 256 * 2**20
_PR_SET_PDEATHSIG = 1


def tied_to_parent() -> dict[str, Any]:
    """Return the Popen options that tie a child to this process.

    Ctrl-C then reaches only the parent, which stops its children in order. If the parent dies, the kernel kills them.
    """
    die_with_parent = partial(ctypes.CDLL(None).prctl, _PR_SET_PDEATHSIG, int(signal.SIGKILL))
    return {"start_new_session": True, "preexec_fn": die_with_parent}


class Process:
    """A process can be started again after it ends. Every run appends to the same log."""

    def __init__(self, name: str, folder: Path) -> None:
        self.name = name
        self.log_path = folder / f"{name}.log"
        self._child: subprocess.Popen[bytes] | None = None

    @property
    def running(self) -> bool:
        return self._child is not None and self._child.poll() is None

    @property
    def pid(self) -> int:
        return self._started().pid

    def spawn(self, command: Sequence[str | Path], environment: Mapping[str, str]) -> None:
        if self.running:
            raise SandboxError(f"{self.name} is already running")
        with self.log_path.open("ab") as log:
            self._child = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env={**os.environ, **environment},
                **tied_to_parent(),
            )

    async def wait_until_ready(
        self, url: str, tls: ssl.SSLContext | bool = True, headers: Mapping[str, str] | None = None
    ) -> None:
        """Wait until `url` answers 200."""
        async with aiohttp.ClientSession(headers=headers) as session:

            async def is_ready() -> bool:
                self.check()
                return await _answers(session, url, tls)

            await until(is_ready, f"{self.name} to be ready", self.log_tail)

    def check(self) -> None:
        """Raise if the process has ended."""
        if (code := self._started().poll()) is not None:
            raise SandboxError(f"{self.name} exited with status {code}:\n{self.log_tail()}")

    async def wait(self) -> int:
        """Wait for the end, and return the exit status."""
        while (code := self._started().poll()) is None:
            await asyncio.sleep(0.02)
        return code

    async def stop(self, grace_seconds: float = 30) -> int:
        """Send SIGTERM, then SIGKILL if that is not enough. Returns the exit status."""
        self._started().terminate()
        try:
            return await asyncio.wait_for(self.wait(), grace_seconds)
        except TimeoutError:
            self.kill()
            return await self.wait()

    def kill(self) -> None:
        if self._child is not None:
            self._child.kill()
            self._child.wait()

    def log(self, offset: int = 0) -> str:
        return self.log_path.read_bytes()[offset:].decode(errors="replace") if self.log_path.exists() else ""

    def log_tail(self, lines: int = 30) -> str:
        """Return the end of the log. A full disk is named too, because the process cannot log that it found one."""
        tail, folder = self.log().splitlines()[-lines:], self.log_path.parent
        if (free := shutil.disk_usage(folder).free) < _NEEDED_DISK_BYTES:
            tail.append(
                f"The disk that holds {folder} is full or nearly so: {free // 2**20} MiB are free, and the sandbox "
                f"needs {_NEEDED_DISK_BYTES // 2**20} MiB. Free some space, or choose another disk with --folder."
            )
        return "\n".join(tail)

    def _started(self) -> subprocess.Popen[bytes]:
        if self._child is None:
            raise SandboxError(f"{self.name} was never started")
        return self._child


async def watch_over(processes: Sequence[Process]) -> None:
    """Raise as soon as one of them ends."""
    while True:
        for process in processes:
            process.check()
        await asyncio.sleep(0.5)


async def until(holds: Callable[[], Awaitable[bool]], what: str, evidence: Callable[[], str] = str) -> None:
    try:
        async with asyncio.timeout(START_SECONDS):
            while not await holds():
                await asyncio.sleep(0.1)
    except TimeoutError:
        raise SandboxError(f"waited {START_SECONDS} s for {what}\n{evidence()}".rstrip()) from None


async def _answers(session: aiohttp.ClientSession, url: str, tls: ssl.SSLContext | bool) -> bool:
    try:
        async with session.get(url, ssl=tls, timeout=aiohttp.ClientTimeout(10)) as response:
            return response.status == 200
    except (aiohttp.ClientError, TimeoutError):
        return False
