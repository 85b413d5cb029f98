"""The quota formulas, word for word. A load is a list of (ClusterQueue, usage). Queues and cohorts differ in name."""

from collections import Counter
from functools import cache

from kueue.scheduler.model.inputs import ClusterQueue, Quota


def loads(reservations):
    return [(fact.cluster_queue, fact.usage) for fact in reservations]


class Quotas:
    def __init__(self, specs=()):
        self.specs = {spec.name: spec for spec in specs}
        for formula in ("parent", "path", "children", "own", "quota", "kept", "ceiling", "pairs"):  # Of specs alone.
            setattr(self, formula, cache(getattr(self, formula)))

    def is_queue(self, name):
        return isinstance(self.specs[name], ClusterQueue)

    def parent(self, name):
        return self.specs[name].cohort if self.is_queue(name) else self.specs[name].parent

    def path(self, name):
        return [name, *self.path(self.parent(name))] if name else []

    def children(self, name):
        return [] if self.is_queue(name) else [child for child in self.specs if self.parent(child) == name]

    def height(self, name):
        return max((self.height(child) + 1 for child in self.children(name)), default=0)

    def pairs(self):
        return {pair for spec in self.specs.values() for group in spec.resource_groups for pair in group.quotas}

    def own(self, name, pair):
        return next((g.quotas[pair] for g in self.specs[name].resource_groups if pair in g.quotas), Quota(0))

    def quota(self, name, pair):
        lent = (self.quota(child, pair) - self.kept(child, pair) for child in self.children(name))
        return self.own(name, pair).nominal + sum(lent)

    def kept(self, name, pair):
        limit = self.own(name, pair).lending_limit
        return 0 if limit is None else max(0, self.quota(name, pair) - limit)

    def usage(self, name, pair, load):
        if self.is_queue(name):
            return sum(usage.get(pair, 0) for queue, usage in load if queue == name)
        return sum(max(0, self.usage(child, pair, load) - self.kept(child, pair)) for child in self.children(name))

    def room(self, name, pair, load):
        return max(0, self.kept(name, pair) - self.usage(name, pair, load))

    def available(self, name, pair, load):
        quota, kept, used = self.quota(name, pair), self.kept(name, pair), self.usage(name, pair, load)
        if not self.parent(name):
            return quota - used
        above, limit = self.available(self.parent(name), pair, load), self.own(name, pair).borrowing_limit
        if limit is not None:
            above = min(above, quota - kept - max(0, used - kept) + limit)
        return max(0, kept - used) + above

    def ceiling(self, name, pair):
        if not self.parent(name):
            return self.quota(name, pair)
        reach = self.kept(name, pair) + self.ceiling(self.parent(name), pair)
        limit = self.own(name, pair).borrowing_limit
        return reach if limit is None else min(reach, self.quota(name, pair) + limit)

    def fits(self, name, usage, load):
        return all(amount <= max(0, self.available(name, pair, load)) for pair, amount in usage.items())

    def borrows(self, name, pairs, load):
        return any(self.usage(name, pair, load) > self.quota(name, pair) for pair in pairs)

    def holder(self, name, pair, amount, load):
        if not self.parent(name) or self.usage(name, pair, load) + amount <= self.quota(name, pair):
            return name
        return self.holder(self.parent(name), pair, amount - self.room(name, pair, load), load)

    def share(self, name, load):
        borrowed, lendable = Counter(), Counter()
        for pair in self.pairs() if self.parent(name) else ():
            borrowed[pair[1]] += max(0, self.usage(name, pair, load) - self.quota(name, pair))
            lendable[pair[1]] += self.ceiling(self.parent(name), pair)
        ratio = max((borrowed[each] * 1000.0 / total for each, total in lendable.items() if total), default=0)
        weight = self.specs[name].weight
        return (False, ratio / weight) if weight else (ratio > 0, ratio)
