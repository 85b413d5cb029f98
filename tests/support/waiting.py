"""Waiting on conditions. A check is a function, plain or async, that asserts or returns whether it holds."""

import asyncio
import dis
import inspect
import itertools
import time


async def _holds(check):
    result, code = check(), getattr(check, "__code__", None)
    if inspect.iscoroutine(result):
        code, result = result.cr_code, await result
    assert result or _only_asserts(code), f"the check returned {result!r}"
    return result


def _only_asserts(code):
    """Whether None is all that a function can return. From any other, None means that the condition does not hold."""
    if code is None:
        return False
    returned = [
        before if step.opname == "RETURN_VALUE" else step
        for before, step in itertools.pairwise(dis.get_instructions(code))
        if step.opname in ("RETURN_VALUE", "RETURN_CONST")
    ]
    return all(step.opname.endswith("_CONST") and step.argval is None for step in returned)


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
