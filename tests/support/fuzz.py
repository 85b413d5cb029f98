"""This module damages good input at random, from fixed seeds.

KUEUE_FUZZ=50 makes every run fifty times as long, and starts with the same cases.
"""

import contextlib
import os
import random
from copy import deepcopy

ODD_TEXT = (
    *"0159.,:;-+_eE/\\'\"()[]{}<>=!&*|#%?@~ \t\n\r\0",
    *("\u00a0", "\u2212", "\u201c", "\ufeff", "\u0663", "\u00b2", "\u00df", "\U0001f600", "\u2028"),
    *("1e999999999", "1e99", "1e-99", "9" * 20, "9" * 5000, "0000", "nan", "inf", "null", "0x", "a" * 300),
)
ODD_VALUES = (
    *(None, True, 0, -1, 1.5, 2**31, 2**63, 1e308, "", "x", "-1", "1e999999999", "9" * 5000, "\u00b2"),
    *([], [None], [[]], ["x"], [{}], {}, {"x": None}, {"x": {}}, {"name": 1}),
)


def chances(rounds):
    """Give one seeded random generator for each round."""
    return map(random.Random, range(rounds * int(os.environ.get("KUEUE_FUZZ", "1"))))


def damaged_text(chance, samples):
    text = chance.choice(samples)
    for _ in range(chance.choice((1, 1, 2, 4))):
        start, other = chance.randint(0, len(text)), chance.choice(samples)
        cut = chance.randint(0, len(other))
        patch = chance.choice(("", chance.choice(ODD_TEXT), chance.choice(ODD_TEXT), other[cut : cut + 8]))
        text = text[:start] + patch + text[start + chance.choice((0, 0, 1, 2, 5)) :]
    return text


def positions(value):
    """Each container in some JSON, with each of its keys."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from positions(value[key])


def damaged_json(chance, value):
    value = deepcopy(value)
    for _ in range(chance.choice((1, 1, 2))):
        holder, key = chance.choice(list(positions(value)) or [([0], 0)])
        if (dice := chance.random()) < 0.15:
            del holder[key]
        elif dice < 0.4 and isinstance(holder[key], str):
            holder[key] = damaged_text(chance, [holder[key]])
        else:
            holder[key] = deepcopy(chance.choice(ODD_VALUES))
    return value


class Outcomes:
    """`with outcomes.of(case):` lets only these errors out. At the end, some cases must have gone each way."""

    def __init__(self, *errors):
        self._errors = errors
        self._read = self._refused = 0

    def __enter__(self):
        return self

    def __exit__(self, failed, *_):
        assert failed or (self._read and self._refused), f"{self._read} were read, and {self._refused} refused"

    @contextlib.contextmanager
    def of(self, case):
        try:
            yield
            self._read += 1
        except BaseException as error:
            if not isinstance(error, self._errors) or not str(error).strip():
                error.add_note(f"the input was {case!r:.3000}")
                raise
            self._refused += 1
