"""This module reserves loopback ports so that sandboxes which run in parallel never choose the same one.

They lie below the ephemeral range, so that no outgoing connection lands on one between its choice and its use, or
while its server restarts. Runs exclude each other with an abstract socket for each port: such a name is shared by all
users of a network namespace, as the port is, and the kernel frees it when its holder dies.
"""

import socket
from pathlib import Path

from kueue.sandbox.errors import SandboxError

LOOPBACK = "127.0.0.1"
_FIRST = 20_000
_COUNT = 10_000


class Ports:
    def __init__(self) -> None:
        self._locks: list[socket.socket] = []

    def take(self) -> int:
        low, high = map(int, Path("/proc/sys/net/ipv4/ip_local_port_range").read_text().split())
        for port in sorted(range(_FIRST, _FIRST + _COUNT), key=lambda port: low <= port <= high):
            if lock := _lock(port):
                self._locks.append(lock)
                return port
        raise SandboxError(f"no free port from {_FIRST} to {_FIRST + _COUNT - 1}")

    def release(self) -> None:
        while self._locks:
            self._locks.pop().close()


def _lock(port: int) -> socket.socket | None:
    lock = socket.socket(socket.AF_UNIX)
    try:
        lock.bind(f"\0kueue-sandbox-port-{port}")
        with socket.socket() as probe:
            probe.bind((LOOPBACK, port))
    except OSError:
        lock.close()
        return None
    return lock
