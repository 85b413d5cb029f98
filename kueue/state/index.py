"""A many-to-many look-up that forgets a value with its last member. Members keep the order of their arrival."""

from collections.abc import Iterable, Set

_NONE: frozenset[str] = frozenset()


class Index:
    def __init__(self) -> None:
        self._members: dict[str, dict[str, None]] = {}

    def __getitem__(self, value: str) -> Set[str]:
        return self._members[value].keys() if value in self._members else _NONE

    def values(self) -> list[str]:
        return list(self._members)

    def move(self, member: str, old: Iterable[str], new: Iterable[str]) -> None:
        for value in old:
            if (members := self._members.get(value)) is not None:
                members.pop(member, None)
                if not members:
                    del self._members[value]
        for value in new:
            self._members.setdefault(value, {})[member] = None
