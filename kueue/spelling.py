"""This module finds the name that a user probably meant, for "did you mean" hints."""

from collections.abc import Iterable
from difflib import get_close_matches


def most_alike(word: str, choices: Iterable[str], most: int, cutoff: float = 0.0) -> list[str]:
    """Return the closest choices, best first, ignoring case. `cutoff` is the least similarity, from 0 to 1."""
    folded = {choice.lower(): choice for choice in sorted(choices)}
    return [folded[match] for match in get_close_matches(word.lower(), folded, most, cutoff)]


def nearest(word: str, choices: Iterable[str], cutoff: float = 0.6) -> str | None:
    return next(iter(most_alike(word, choices, 1, cutoff)), None)
