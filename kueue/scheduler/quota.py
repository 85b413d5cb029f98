"""Quota arithmetic.

Each ClusterQueue and cohort is a node, with one account for each (flavor, resource). A node keeps part of its quota
for itself and lends the rest to its parent; what it uses beyond the kept part is charged to the parent.
Trees may be deep, so nothing that walks one recurses.
"""

import math
from collections.abc import Iterable, Mapping
from typing import TypeVar

from kueue.scheduler.facts import Pair, Quota, Usage

Share = tuple[bool, float]  # (borrows with weight 0, value): such a borrower is above all others.
NO_SHARE: Share = (False, 0.0)
INFINITE_SHARE = 2**63 - 1
NO_QUOTA = Quota(0)


class Account:
    __slots__ = ("cap", "ceiling", "height", "kept", "nominal", "parent", "quota", "usage")

    def __init__(self, own: Quota, lent_by_children: int, height: int) -> None:
        self.nominal = own.nominal
        self.quota = own.nominal + lent_by_children
        self.kept = 0 if own.lending_limit is None else max(0, self.quota - own.lending_limit)
        self.cap = None if own.borrowing_limit is None else self.quota + own.borrowing_limit
        self.ceiling = self.quota  # The most that it could use if nobody else used anything.
        self.height = height
        self.parent: Account | None = None
        self.usage = 0

    def attach(self, parent: "Account") -> None:
        self.parent = parent
        reach = self.kept + parent.ceiling
        self.ceiling = reach if self.cap is None else min(reach, self.cap)

    def charge(self, amount: int) -> None:
        account: Account | None = self
        while account is not None:
            before = account.usage
            account.usage = after = before + amount
            if kept := account.kept:
                amount = max(0, after - kept) - max(0, before - kept)
            account = account.parent


class Node:
    def __init__(self, name: str) -> None:
        self.name = name
        self.weight = 1.0
        self.height = 0
        self.path: tuple[Node, ...] = (self,)  # From itself up to the root.
        self.accounts: dict[Pair, Account] = {}
        self.lendable: dict[str, int] = {}  # By resource: what its children's borrowing is measured against.

    def open_accounts(self, own: Mapping[Pair, Quota], children: Iterable["Node"]) -> None:
        """Start afresh with no usage. The children come first."""
        lent = dict.fromkeys(own, 0)
        for child in children:
            for pair, account in child.accounts.items():
                lent[pair] = lent.get(pair, 0) + account.quota - account.kept
        self.accounts = {pair: Account(own.get(pair, NO_QUOTA), amount, self.height) for pair, amount in lent.items()}

    def attach_accounts(self) -> None:
        """Link to the parent, which comes first."""
        if len(self.path) > 1:
            for pair, account in self.accounts.items():
                account.attach(self.path[1].accounts[pair])

    def account(self, pair: Pair) -> Account:
        return self.accounts.get(pair) or self._open(pair)

    def _open(self, pair: Pair) -> Account:
        """For a pair that it does not list, and that its ancestors may not either."""
        for node in reversed(self.path):
            if pair not in node.accounts:
                node.accounts[pair] = Account(NO_QUOTA, 0, node.height)
                if len(node.path) > 1:
                    node.accounts[pair].attach(node.path[1].accounts[pair])
        return self.accounts[pair]

    def charge(self, usage: Usage, sign: int = 1) -> None:
        for pair, amount in usage.items():
            self.account(pair).charge(sign * amount)


_N = TypeVar("_N", bound=Node)


class Sketch(dict[Account, int]):
    """Usage as it would be after some changes. An empty sketch reads the accounts as they are."""

    __slots__ = ()

    def used(self, account: Account) -> int:
        return self.get(account, account.usage)

    def charge(self, node: Node, usage: Usage, sign: int = 1) -> None:
        for pair, amount in usage.items():
            account: Account | None = node.accounts.get(pair) or node.account(pair)
            change = sign * amount
            # Up to the root even when nothing changes: the real accounts may then take the same charge.
            while account is not None:
                before = self.get(account, account.usage)
                self[account] = after = before + change
                if kept := account.kept:
                    change = max(0, after - kept) - max(0, before - kept)
                account = account.parent

    def available(self, account: Account) -> int:
        """Negative when the account or an ancestor is overdrawn."""
        below = 0  # What is kept and unused under this account.
        limit: int | None = None  # The tightest of the borrowing limits so far.
        while account.parent is not None:
            used = self.get(account, account.usage)
            if account.cap is not None and (limit is None or below + account.cap - used < limit):
                limit = below + account.cap - used
            if account.kept > used:
                below += account.kept - used
            account = account.parent
        room = below + account.quota - self.get(account, account.usage)
        return room if limit is None or room < limit else limit

    def fits(self, node: Node, usage: Usage) -> bool:
        for pair, amount in usage.items():  # noqa: SIM110 (a generator costs more than the test)
            if amount and amount > self.available(node.accounts[pair]):
                return False
        return True

    def within_quota(self, node: Node, usage: Usage) -> bool:
        """Whether the node could add this without borrowing."""
        for pair, amount in usage.items():
            account = node.accounts.get(pair) or node.account(pair)
            if self.get(account, account.usage) + amount > account.quota:
                return False
        return True

    def borrows(self, node: Node, pairs: Iterable[Pair]) -> bool:
        for pair in pairs:
            account = node.accounts.get(pair) or node.account(pair)
            if self.get(account, account.usage) > account.quota:
                return True
        return False

    def borrowers(self, nodes: Iterable[_N], pairs: Iterable[Pair]) -> list[_N]:
        return [node for node in nodes if self.borrows(node, pairs)]

    def holder(self, account: Account, amount: int) -> Account:
        """The lowest account on the way up whose own quota holds `amount` more, or else the root's."""
        while account.parent is not None:
            used = self.get(account, account.usage)
            if used + amount <= account.quota:
                break
            if account.kept > used:
                amount -= account.kept - used
            account = account.parent
        return account

    def share(self, node: Node) -> Share:
        """The dominant resource's borrowed part of what can be lent, in thousandths, over the weight."""
        if len(node.path) == 1:
            return NO_SHARE
        borrowed: dict[str, int] = {}
        for (_, resource), account in node.accounts.items():
            if (excess := self.get(account, account.usage) - account.quota) > 0:
                borrowed[resource] = borrowed.get(resource, 0) + excess
        lendable = node.path[1].lendable
        ratio = 0.0
        for resource, excess in borrowed.items():
            if total := lendable.get(resource):
                ratio = max(ratio, excess * 1000.0 / total)
        if not ratio:
            return NO_SHARE
        return (False, ratio / node.weight) if node.weight else (True, ratio)


def weighted_share(node: Node) -> int:
    unbounded, value = Sketch().share(node)
    return INFINITE_SHARE if unbounded else math.ceil(min(value, INFINITE_SHARE))


def add_to(total: dict[Pair, int], usage: Usage, sign: int = 1) -> None:
    """Keep a sum that has no zeros."""
    for pair, amount in usage.items():
        if after := total.get(pair, 0) + sign * amount:
            total[pair] = after
        else:
            total.pop(pair, None)
