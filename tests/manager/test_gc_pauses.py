"""This test checks in a separate process which objects the garbage collector stops walking."""

import subprocess
import sys

SCRIPT = """
import gc
from kueue.manager import gc_pauses
gc_pauses.SLOW_SECONDS = {slow}
gc_pauses.keep_pauses_short()
backlog = [[number] for number in range(100_000)]
gc.collect()
print(len(gc.get_objects()))
"""


def walked_by_the_next_collection(slow):
    return int(subprocess.check_output([sys.executable, "-c", SCRIPT.format(slow=slow)]))


def test_only_the_survivors_of_a_slow_collection_are_left_out_of_later_ones():
    assert walked_by_the_next_collection(slow=-1) < 100 < 100_000 <= walked_by_the_next_collection(slow=60)
