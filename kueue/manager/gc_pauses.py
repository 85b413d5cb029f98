"""This module keeps the pauses of Python's garbage collector short, however long the backlog is."""

import gc
import time

SLOW_SECONDS = 0.01
_OLDEST = 2


def keep_pauses_short() -> None:
    """A full collection walks every object, so the survivors of a slow one are left out of later ones.

    They are still freed when nothing refers to them. Only cycles among them stay, and the backlog forms none.
    """
    began = 0.0

    def on_collection(phase: str, info: dict[str, int]) -> None:
        nonlocal began
        if phase == "start":
            began = time.thread_time()
        elif info["generation"] == _OLDEST and time.thread_time() - began > SLOW_SECONDS:
            gc.freeze()

    gc.freeze()  # The imported modules are there for good.
    gc.set_threshold(700, 10, 3)  # A full collection comes after 30,000 new objects, rather than 80,000.
    gc.callbacks.append(on_collection)
    gc.enable()
