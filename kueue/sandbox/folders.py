"""This module locks the folders that hold a sandbox's keys, so that the next sandbox can remove an abandoned one.

The owner holds a lock on the folder, which the kernel releases when the owner dies, however it dies. A marker file
tells such a folder from one that the user made under the same name.
"""

import fcntl
import os
import shutil
from pathlib import Path

_MARKER = ".kueue-sandbox"


class OwnedFolder:
    """An existing folder, locked until `remove` is called or this process ends."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._descriptor: int | None = os.open(path, os.O_DIRECTORY)
        # The lock comes first, so that no other sandbox ever finds this folder marked and unlocked.
        fcntl.flock(self._descriptor, fcntl.LOCK_EX)
        (path / _MARKER).touch()

    def remove(self) -> None:
        if self._descriptor is not None:
            shutil.rmtree(self.path, ignore_errors=True)
            os.close(self._descriptor)
            self._descriptor = None


def remove_if_abandoned(path: Path) -> bool:
    """Remove the folder if it belongs to this user and its owner has died. Return whether it was removed."""
    try:
        descriptor = os.open(path, os.O_DIRECTORY | os.O_NOFOLLOW)
    except OSError:  # It is absent, a link, or another user's.
        return False
    try:
        if os.fstat(descriptor).st_uid != os.getuid() or not (path / _MARKER).exists():
            return False
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        shutil.rmtree(path, ignore_errors=True)
        return True
    except BlockingIOError:  # Its owner is alive.
        return False
    finally:
        os.close(descriptor)
