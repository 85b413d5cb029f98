"""This module runs the manager so that on SIGUSR1 it collects garbage and logs what Python's allocator has in use.

That counts, to the byte, the objects of up to 512 bytes, as nearly all are. Resident memory moves by whole buffers.
"""

import gc
import signal
import sys

import orjson

from kueue.cli.main import main
from kueue.objects.times import parse_time


def _report(*_):
    """Three bounded caches fill so slowly that they would pass for a leak, so each is put in a known state."""
    for number in range(20_000):  # orjson keeps 2,048 keys by their hash, and managedFields have one for each owner.
        orjson.loads(b'{"%d":0}' % number)
    parse_time.cache_clear()
    sys._clear_type_cache()
    gc.collect()
    sys._debugmallocstats()


if __name__ == "__main__":
    signal.signal(signal.SIGUSR1, _report)
    main()
