"""This module defines what a rule can ask for, and how a list of rules is evaluated.

A rule looks at a context and returns one write, a time to look again, DONE to skip the remaining rules, or None to
pass. After each write the list is evaluated again from the top, so every step can be resumed after a crash.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import Enum
from typing import Final, TypeVar

from kueue.objects import Json
from kueue.objects.meta import finalizers_of
from kueue.objects.patches import clone


@dataclass(frozen=True, slots=True)
class Event:
    """An event, recorded once its write has succeeded."""

    subject: Json
    reason: str
    message: str
    warning: bool = False


@dataclass(frozen=True, slots=True)
class Create:
    obj: Json
    events: tuple[Event, ...] = ()


@dataclass(frozen=True, slots=True)
class Edit:
    """Change the spec or metadata, provided that the object is still `before`."""

    before: Json
    after: Json
    events: tuple[Event, ...] = ()


@dataclass(frozen=True, slots=True)
class EditStatus:
    before: Json
    after: Json
    events: tuple[Event, ...] = ()


@dataclass(frozen=True, slots=True)
class Delete:
    obj: Json
    events: tuple[Event, ...] = ()
    propagation: str = "Background"  # A Job's default would orphan its Pods, to run on outside quota.


@dataclass(frozen=True, slots=True)
class Several:
    """Writes to different objects, in no order."""

    writes: tuple["Write", ...]
    events: tuple[Event, ...] = ()


@dataclass(frozen=True, slots=True)
class Later:
    """Nothing is due before `at`. The remaining rules are still read."""

    at: float


class Done(Enum):
    """The remaining rules do not apply."""

    DONE = "done"


DONE: Final = Done.DONE

Write = Create | Edit | EditStatus | Delete | Several
Step = Write | Later | Done | None

_Context = TypeVar("_Context")


def next_step(rules: Iterable[Callable[[_Context], Step]], context: _Context) -> Write | Later | None:
    """Return the first write that a rule asks for, or else the earliest time at which one wants to look again."""
    earliest: Later | None = None
    for rule in rules:
        step = rule(context)
        if step is DONE:
            break
        if isinstance(step, Later):
            earliest = step if earliest is None or step.at < earliest.at else earliest
        elif step is not None:
            return step
    return earliest


def together(steps: Iterable[Step]) -> Write | None:
    """Combine the writes among these steps into one."""
    writes = tuple(step for step in steps if isinstance(step, Write))
    return Several(writes) if len(writes) > 1 else next(iter(writes), None)


def set_finalizer(obj: Json, finalizer: str, *, held: bool) -> Edit | None:
    """Return the edit that adds or removes a finalizer, or None if there is nothing to change."""
    finalizers = finalizers_of(obj)
    if (finalizer in finalizers) == held:
        return None
    after = clone(obj)
    after["metadata"]["finalizers"] = [*finalizers, finalizer] if held else [f for f in finalizers if f != finalizer]
    return Edit(obj, after)
