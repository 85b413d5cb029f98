"""These helpers wait for a condition, or require that it keeps holding.

A check is a function, plain or async. It fails by an assertion, by a missing key or index, or by returning a false
value. A function that returns nothing has passed its assertions, so one that looks something up must assert that it
found it. A lambda cannot assert, so its value must be true: None from a lambda means that the check failed.
"""

import asyncio
import inspect
import time


async def _holds(check):
    result = check()
    if inspect.isawaitable(result):
        result = await result
    if getattr(check, "__name__", None) == "<lambda>":
        assert result, f"the lambda returned {result!r}; to call a function that asserts, use functools.partial"
    else:
        assert result or result is None, f"the check returned {result!r}"
    return result


async def eventually(check, *, timeout=60):
    """Try `check` until it holds, and return its result. A missing key or index means "not yet"."""
    deadline = time.monotonic() + timeout
    pause = 0.02
    while True:
        try:
            return await _holds(check)
        except (AssertionError, LookupError) as error:
            if time.monotonic() > deadline:
                error.add_note(f"still so after {timeout} s")
                raise
        await asyncio.sleep(pause)
        pause = min(pause * 1.5, 0.5)


async def consistently(check, *, seconds=1):
    """Require that `check` holds now, and every time that it is tried for a while."""
    deadline = time.monotonic() + seconds
    await _holds(check)
    while time.monotonic() < deadline:
        await asyncio.sleep(0.1)
        await _holds(check)
