"""This module encodes a list of topology domains as the slices of a v1beta2 `topologyAssignment`, and decodes them.

A slice states only once what its domains share: a whole value, a prefix, a suffix or a Pod count. That lets an
assignment over tens of thousands of hosts fit in one object. The order is kept, because it gives the Pods their ranks.
"""

# ruff: noqa: RUF071 (these are names, so commonprefix should go by character)

from collections.abc import Iterable, Sequence
from itertools import groupby, repeat
from operator import index
from os.path import commonprefix

from kueue.objects import Json

MAX_SLICES = 1000
MAX_DOMAINS_IN_SLICE = 100_000
MAX_LEVELS = 16
_LONGEST_VALUE = 63
# About what a slice costs in JSON before it holds any domain.
_SLICE_OVERHEAD = 150

Domain = tuple[Sequence[str], int]
"""A domain's label value at each level, and its number of Pods."""


def encode(levels: Sequence[str], domains: Sequence[Domain]) -> Json:
    """Return a v1beta2 `topologyAssignment` for these domains."""
    for values, _ in domains:
        if len(values) != len(levels):
            raise ValueError(f"the domain {list(values)} needs one value for each of the levels {list(levels)}")
    slices = [
        _slice(run[start : start + MAX_DOMAINS_IN_SLICE])
        for run in _runs(domains)
        for start in range(0, len(run), MAX_DOMAINS_IN_SLICE)
    ]
    return {"levels": list(levels), "slices": slices}


def decode(assignment: Json) -> list[tuple[tuple[str, ...], int]]:
    """Return the domains of a v1beta2 `topologyAssignment`, however it was cut into slices."""
    domains: list[tuple[tuple[str, ...], int]] = []
    for each in assignment.get("slices", ()):
        size, counts = each["domainCount"], each["podCounts"]
        if size > MAX_DOMAINS_IN_SLICE:
            raise ValueError(f"a slice has {size} domains, and the limit is {MAX_DOMAINS_IN_SLICE}")
        if len(levels := each["valuesPerLevel"]) > MAX_LEVELS:
            raise ValueError(f"a slice has {len(levels)} levels, and the limit is {MAX_LEVELS}")
        if all("universal" in part for part in (counts, *levels)):
            # This slice repeats one domain. Merge the repeats, or a tiny object could decode to a huge list.
            size, counts = 1, {"universal": index(counts["universal"]) * index(size)}
        rows = zip(*(_unpack_level(level, size) for level in levels), strict=True)
        domains += zip(rows, counts.get("individual") or repeat(counts["universal"], size), strict=True)
    return domains


def _runs(domains: Sequence[Domain]) -> list[Sequence[Domain]]:
    """Split the domains into one run for each node pool, if the longer shared prefixes pay for the extra slices.

    The host names in a node pool differ only after their last dash.
    """
    pools = [(pool, list(run)) for pool, run in groupby(domains, lambda domain: domain[0][-1].rpartition("-")[0])]
    shared = len(commonprefix([pool for pool, _ in pools]))
    saved = sum((len(pool) - shared) * len(run) - _SLICE_OVERHEAD for pool, run in pools)
    return [run for _, run in pools] if saved > 0 and len(pools) < MAX_SLICES else [domains]


def _slice(domains: Sequence[Domain]) -> Json:
    rows, counts = zip(*domains, strict=True)
    return {
        "domainCount": len(domains),
        "valuesPerLevel": [_pack_level(values) for values in zip(*rows, strict=True)],
        "podCounts": {"universal": counts[0]} if len(set(counts)) == 1 else {"individual": list(counts)},
    }


def _pack_level(values: Sequence[str]) -> Json:
    if len(set(values)) == 1:
        return {"universal": values[0]}
    prefix = commonprefix(values)
    tails = [value.removeprefix(prefix) for value in values]
    suffix = commonprefix([tail[::-1] for tail in tails])[::-1]
    packed = {"prefix": prefix, "suffix": suffix, "roots": [tail.removesuffix(suffix) for tail in tails]}
    return {"individual": {key: part for key, part in packed.items() if part}}


def _unpack_level(level: Json, size: int) -> Iterable[str]:
    if "universal" in level:
        return repeat(_short(level["universal"]), size)
    packed = level["individual"]
    prefix, suffix = _short(packed.get("prefix", "")), _short(packed.get("suffix", ""))
    return [f"{prefix}{root}{suffix}" for root in packed["roots"]]


def _short(shared: object) -> str:
    """Check the length of a shared value. It is repeated for each domain, so a long one would exhaust memory."""
    if not isinstance(shared, str) or len(shared) > _LONGEST_VALUE:
        raise ValueError(f"what a slice's domains share must be text of at most {_LONGEST_VALUE} characters")
    return shared
