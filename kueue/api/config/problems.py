"""This module defines the errors in a configuration. Each one names the path of the key at fault."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from kueue.spelling import nearest

_LONGEST_QUOTE = 80
_PLAIN_KEY = re.compile(rf"[\w-]{{1,{_LONGEST_QUOTE}}}")


class Problem(NamedTuple):
    path: str  # Empty when the file as a whole is at fault.
    message: str

    def __str__(self) -> str:
        return f"{self.path}: {self.message}" if self.path else self.message


class ConfigError(ValueError):
    """The configuration cannot be used. The text has one line for each problem."""

    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = tuple(problems)
        super().__init__(self.problems)

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))


def path_of(*steps: str | int) -> str:
    """Spell a location as Kubernetes does: `a.b[0].c`, with odd keys in brackets."""
    return "".join(
        f".{step}" if isinstance(step, str) and _PLAIN_KEY.fullmatch(step) else f"[{quoted(step)}]" for step in steps
    ).removeprefix(".")


def quoted(value: object) -> str:
    """Return a user's value on one short line, safe to print on a terminal."""
    text = str(value).lower() if isinstance(value, bool) else repr(value)
    return text if len(text) <= _LONGEST_QUOTE else f"{text[:_LONGEST_QUOTE]}..."


def advice(word: str, choices: Iterable[str]) -> str:
    """Return a hint that names the choice that was probably meant, or else lists them all."""
    choices = tuple(choices)
    match = nearest(word, choices)
    return f"did you mean {match!r}?" if match else f"use one of {', '.join(choices)}"
