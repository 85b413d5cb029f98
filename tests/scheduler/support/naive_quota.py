"""This module computes the quota formulas directly, with no running totals.

A load is a list of (ClusterQueue name, usage). No queue may have the same name as a cohort.
"""

from collections import Counter
from functools import cache

from kueue.scheduler.model.inputs import ClusterQueue, Quota


def loads(reservations):
    return [(workload.cluster_queue, workload.usage) for workload in reservations]


class Quotas:
    def __init__(self, specs=()):
        self.specs = {spec.name: spec for spec in specs}
        for formula in (
            "parent",
            "path",
            "children",
            "own",
            "quota",
            "kept",
            "ceiling",
            "flavor_resources",
        ):  # Of specs alone.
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

    def flavor_resources(self):
        return {
            flavor_resource
            for spec in self.specs.values()
            for group in spec.resource_groups
            for flavor_resource in group.quotas
        }

    def own(self, name, flavor_resource):
        return next(
            (g.quotas[flavor_resource] for g in self.specs[name].resource_groups if flavor_resource in g.quotas),
            Quota(0),
        )

    def quota(self, name, flavor_resource):
        lent = (self.quota(child, flavor_resource) - self.kept(child, flavor_resource) for child in self.children(name))
        return self.own(name, flavor_resource).nominal + sum(lent)

    def kept(self, name, flavor_resource):
        limit = self.own(name, flavor_resource).lending_limit
        return 0 if limit is None else max(0, self.quota(name, flavor_resource) - limit)

    def usage(self, name, flavor_resource, load):
        if self.is_queue(name):
            return sum(usage.get(flavor_resource, 0) for queue, usage in load if queue == name)
        return sum(
            max(0, self.usage(child, flavor_resource, load) - self.kept(child, flavor_resource))
            for child in self.children(name)
        )

    def room(self, name, flavor_resource, load):
        return max(0, self.kept(name, flavor_resource) - self.usage(name, flavor_resource, load))

    def available(self, name, flavor_resource, load):
        quota, kept, used = (
            self.quota(name, flavor_resource),
            self.kept(name, flavor_resource),
            self.usage(name, flavor_resource, load),
        )
        if not self.parent(name):
            return quota - used
        above, limit = (
            self.available(self.parent(name), flavor_resource, load),
            self.own(name, flavor_resource).borrowing_limit,
        )
        if limit is not None:
            above = min(above, quota - kept - max(0, used - kept) + limit)
        return max(0, kept - used) + above

    def ceiling(self, name, flavor_resource):
        if not self.parent(name):
            return self.quota(name, flavor_resource)
        reachable = self.kept(name, flavor_resource) + self.ceiling(self.parent(name), flavor_resource)
        limit = self.own(name, flavor_resource).borrowing_limit
        return reachable if limit is None else min(reachable, self.quota(name, flavor_resource) + limit)

    def fits(self, name, usage, load):
        return all(
            amount <= max(0, self.available(name, flavor_resource, load)) for flavor_resource, amount in usage.items()
        )

    def borrows(self, name, flavor_resources, load):
        return any(
            self.usage(name, flavor_resource, load) > self.quota(name, flavor_resource)
            for flavor_resource in flavor_resources
        )

    def holder(self, name, flavor_resource, amount, load):
        if not self.parent(name) or self.usage(name, flavor_resource, load) + amount <= self.quota(
            name, flavor_resource
        ):
            return name
        return self.holder(self.parent(name), flavor_resource, amount - self.room(name, flavor_resource, load), load)

    def share(self, name, load):
        borrowed, lendable = Counter(), Counter()
        for flavor_resource in self.flavor_resources() if self.parent(name) else ():
            borrowed[flavor_resource[1]] += max(
                0, self.usage(name, flavor_resource, load) - self.quota(name, flavor_resource)
            )
            lendable[flavor_resource[1]] += self.ceiling(self.parent(name), flavor_resource)
        ratio = max((borrowed[each] * 1000.0 / total for each, total in lendable.items() if total), default=0)
        weight = self.specs[name].weight
        return (False, ratio / weight) if weight else (ratio > 0, ratio)
