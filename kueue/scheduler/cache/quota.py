"""Quota arithmetic.

Each ClusterQueue and cohort is a node, with one account for each (flavor, resource). A node keeps part of its quota
for itself and lends the rest to its parent; what it uses beyond the kept part is charged to the parent.
Trees may be deep, so nothing that walks one recurses.
"""

import math
from collections.abc import Iterable, Mapping
from typing import TypeVar

from kueue.scheduler.model.inputs import FlavorResource, Quota, Usage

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


class QuotaNode:
    def __init__(self, name: str) -> None:
        self.name = name
        self.weight = 1.0
        self.height = 0
        self.path: tuple[QuotaNode, ...] = (self,)  # From itself up to the root.
        self.accounts: dict[FlavorResource, Account] = {}
        self.lendable: dict[str, int] = {}  # By resource: what its children's borrowing is measured against.

    @property
    def is_in_nested_cohort(self) -> bool:
        return len(self.path) > 2

    def open_accounts(self, own: Mapping[FlavorResource, Quota], children: Iterable["QuotaNode"]) -> None:
        """Start afresh with no usage. The children come first."""
        lent = dict.fromkeys(own, 0)
        for child in children:
            for flavor_resource, account in child.accounts.items():
                lent[flavor_resource] = lent.get(flavor_resource, 0) + account.quota - account.kept
        self.accounts = {
            flavor_resource: Account(own.get(flavor_resource, NO_QUOTA), amount, self.height)
            for flavor_resource, amount in lent.items()
        }

    def attach_accounts(self) -> None:
        """Link to the parent, which comes first."""
        if len(self.path) > 1:
            for flavor_resource, account in self.accounts.items():
                account.attach(self.path[1].accounts[flavor_resource])

    def account(self, flavor_resource: FlavorResource) -> Account:
        return self.accounts.get(flavor_resource) or self._open(flavor_resource)

    def _open(self, flavor_resource: FlavorResource) -> Account:
        """For a pair that it does not list, and that its ancestors may not either."""
        for node in reversed(self.path):
            if flavor_resource not in node.accounts:
                node.accounts[flavor_resource] = Account(NO_QUOTA, 0, node.height)
                if len(node.path) > 1:
                    node.accounts[flavor_resource].attach(node.path[1].accounts[flavor_resource])
        return self.accounts[flavor_resource]

    def charge(self, usage: Usage, sign: int = 1) -> None:
        for flavor_resource, amount in usage.items():
            self.account(flavor_resource).charge(sign * amount)


_N = TypeVar("_N", bound=QuotaNode)


class UsageOverlay(dict[Account, int]):
    """Usage as it would be after some changes. An empty sketch reads the accounts as they are."""

    __slots__ = ()

    def used(self, account: Account) -> int:
        return self.get(account, account.usage)

    def charge(self, node: QuotaNode, usage: Usage, sign: int = 1) -> None:
        for flavor_resource, amount in usage.items():
            account: Account | None = node.accounts.get(flavor_resource) or node.account(flavor_resource)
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

    def fits(self, node: QuotaNode, usage: Usage) -> bool:
        for flavor_resource, amount in usage.items():
            if amount and amount > self.available(node.accounts[flavor_resource]):
                return False
        return True

    def within_quota(self, node: QuotaNode, usage: Usage) -> bool:
        """Whether the node could add this without borrowing."""
        for flavor_resource, amount in usage.items():
            account = node.accounts.get(flavor_resource) or node.account(flavor_resource)
            if self.get(account, account.usage) + amount > account.quota:
                return False
        return True

    def borrows(self, node: QuotaNode, flavor_resources: Iterable[FlavorResource]) -> bool:
        for flavor_resource in flavor_resources:
            account = node.accounts.get(flavor_resource) or node.account(flavor_resource)
            if self.get(account, account.usage) > account.quota:
                return True
        return False

    def borrowers(self, nodes: Iterable[_N], flavor_resources: Iterable[FlavorResource]) -> list[_N]:
        return [node for node in nodes if self.borrows(node, flavor_resources)]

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

    def share(self, node: QuotaNode) -> Share:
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


def weighted_share(node: QuotaNode) -> int:
    unbounded, value = UsageOverlay().share(node)
    return INFINITE_SHARE if unbounded else math.ceil(min(value, INFINITE_SHARE))


def add_to(total: dict[FlavorResource, int], usage: Usage, sign: int = 1) -> None:
    """Keep a sum that has no zeros."""
    for flavor_resource, amount in usage.items():
        if after := total.get(flavor_resource, 0) + sign * amount:
            total[flavor_resource] = after
        else:
            total.pop(flavor_resource, None)
