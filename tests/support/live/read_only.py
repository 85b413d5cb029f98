"""This module runs `kueue` as if on a read-only root filesystem: Python refuses to create or write any file."""

import errno
import os
import runpy
import sys

_WRITES = os.O_WRONLY | os.O_RDWR | os.O_CREAT


def refuse_writes(event, arguments):
    opens_to_write = event == "open" and not isinstance(arguments[0], int) and arguments[2] & _WRITES
    if (opens_to_write or event == "os.mkdir") and not os.fsdecode(arguments[0]).startswith("/dev/"):
        print(f"wrote to the read-only root: {arguments[0]}", file=sys.stderr)
        raise OSError(errno.EROFS, os.strerror(errno.EROFS), arguments[0])


if __name__ == "__main__":
    del sys.path[0]  # This folder's modules must not hide others.
    sys.addaudithook(refuse_writes)
    runpy.run_module("kueue", run_name="__main__")
