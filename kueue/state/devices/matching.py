"""Which published devices match which selectors.

Selectors are slow, so the work is handed out one ResourceSlice at a time, and a slice that changes costs only itself.
An answer stands until its successor is complete.
"""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from typing import NamedTuple

from kueue import quantity
from kueue.objects import Json


class DeviceQuery(NamedTuple):
    selectors: tuple[str, ...]  # All must hold. They are tried in order.
    driver: str = ""  # Any, if empty.


class SliceMatches(NamedTuple):
    """In one slice."""

    devices: tuple[Json, ...] = ()
    error: str = ""
    unsupported: bool = False  # The error is this manager's lack, and not the selector's fault.


@dataclass(slots=True)
class DeviceMatches:
    devices: set[tuple[str, str]] = field(default_factory=set)  # Each one's slice and name.
    in_complete_pools: int = 0
    largest_use: dict[str, Fraction] = field(default_factory=dict)  # By counter, among those in complete pools.
    error: str = ""
    unsupported: bool = False


def examine(query: DeviceQuery, published: Json) -> SliceMatches:
    """`published` is a slice's spec. This changes nothing, so it may run in a thread."""
    from kueue.api.device_selectors import SelectorError, Unsupported, matches

    driver, found = published["driver"], []
    for device in published.get("devices") or () if query.driver in ("", driver) else ():
        try:
            if all(matches(selector, driver, device) for selector in query.selectors):
                found.append(device)
        except Unsupported as error:
            return SliceMatches(error=f"a selector {error}", unsupported=True)
        except SelectorError as error:
            return SliceMatches(error=f"a selector fails on device {device['name']} of {driver}: {error}")
    return SliceMatches(tuple(found))


class DeviceMatcher:
    def __init__(self) -> None:
        self.answers: dict[DeviceQuery, DeviceMatches] = {}
        self._slices: dict[str, Json] = {}
        self._findings: dict[DeviceQuery, dict[str, SliceMatches]] = {}
        self._due: dict[DeviceQuery, set[str]] = {}  # For each answer that is out of date, the slices to examine.

    def ask(self, queries: Collection[DeviceQuery]) -> None:
        """These, and no others."""
        for query in self._findings.keys() - queries:
            for table in (self.answers, self._findings, self._due):
                table.pop(query, None)
        for query in queries:
            if query not in self._findings:
                self._findings[query], self._due[query] = {}, set(self._slices)

    def set_slice(self, name: str, spec: Json | None) -> None:
        if self._slices.get(name) == spec:
            return
        self._slices.pop(name, None)
        if spec is not None:
            self._slices[name] = spec
        for query, findings in self._findings.items():
            findings.pop(name, None)
            due = self._due.setdefault(query, set())
            (due.discard if spec is None else due.add)(name)

    def tasks(self) -> Iterator[tuple[DeviceQuery, str, Json]]:
        """One slice for each open question, so that a costly one holds up no other. Each is due a `record`."""
        for query, due in list(self._due.items()):
            if due:
                name = due.pop()
                yield query, name, self._slices[name]

    def record(self, query: DeviceQuery, name: str, examined: Json, finding: SliceMatches) -> None:
        if self._slices.get(name) is examined:
            self._findings[query][name] = finding

    @property
    def busy(self) -> bool:
        return bool(self._due)

    def conclude(self) -> bool:
        """Answer the questions with nothing left to examine, and say whether any answer changed."""
        ready = [query for query, due in self._due.items() if not due]
        current = self._current_slices() if ready else {}
        changed = False
        for query in ready:
            del self._due[query]
            answer = _answer(self._findings[query], current)
            changed |= answer != self.answers.get(query)
            self.answers[query] = answer
        return changed

    def _current_slices(self) -> dict[str, bool]:
        """The slices of each pool's newest generation, and whether all of that generation is here."""
        pools = {name: (spec["driver"], spec["pool"]["name"]) for name, spec in self._slices.items()}
        generations = {name: spec["pool"].get("generation", 0) for name, spec in self._slices.items()}
        newest = {pools[name]: generations[name] for name in sorted(pools, key=generations.__getitem__)}
        current = sorted(name for name in pools if generations[name] == newest[pools[name]])
        present = Counter(pools[name] for name in current)
        return {name: present[pools[name]] == self._slices[name]["pool"]["resourceSliceCount"] for name in current}


def _answer(findings: dict[str, SliceMatches], current: dict[str, bool]) -> DeviceMatches:
    answer = DeviceMatches()
    for name, complete in current.items():
        finding = findings[name]
        if finding.error:
            return DeviceMatches(error=finding.error, unsupported=finding.unsupported)
        answer.devices.update((name, device["name"]) for device in finding.devices)
        for device in finding.devices if complete else ():
            answer.in_complete_pools += 1
            for consumption in device.get("consumesCounters") or ():
                for counter, use in consumption["counters"].items():
                    largest = answer.largest_use.get(counter, Fraction(0))
                    answer.largest_use[counter] = max(largest, quantity.parse(use["value"]))
    return answer
