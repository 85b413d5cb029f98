"""The manager, which on SIGUSR1 collects its garbage and logs what Python's allocator has handed out.

That counts, to the byte, the objects of up to 512 bytes, as nearly all are. Resident memory moves by whole buffers.
"""

import gc
import signal
import sys

from kueue.cli.main import main


def _report(*_):
    gc.collect()
    sys._clear_type_cache()  # It holds on to up to 4,096 names.
    sys._debugmallocstats()


if __name__ == "__main__":
    signal.signal(signal.SIGUSR1, _report)
    main()
