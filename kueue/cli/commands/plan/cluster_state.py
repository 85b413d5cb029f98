"""This module builds the cluster state from the stored objects, so that `plan` works without our manager."""

import contextlib
import time
from collections.abc import Callable
from pathlib import Path

import click

from kueue.accounting.spending import Spent
from kueue.analysis.static_state import StaticClusterState
from kueue.api.config import ConfigError, Configuration, load
from kueue.api.frameworks import CLUSTER_TRAINING_RUNTIMES, TRAINING_RUNTIMES
from kueue.api.resources import GROUP, TIME_WINDOWS
from kueue.client.cluster import history
from kueue.client.cluster.session import Session
from kueue.client.errors import NotServed
from kueue.kube.client.errors import Forbidden, Undecided
from kueue.objects import key_of, make_key
from kueue.objects.builtin import CONFIG_MAPS, NODES, PODS
from kueue.quantity import in_units
from kueue.scheduler import Period, budget_keys, period_of
from kueue.state.capacity import FlavorCapacities
from kueue.state.nodes import NodeState, slim_node, slim_pod
from kueue.visibility.replies.usage import UserUsage

_CONFIG_MAP = "kueue-system", "kueue-manager-config"
_CONFIG_KEY = "controller_manager_config.yaml"


async def read_configuration(session: Session, file: Path | None) -> Configuration:
    """Read the manager's configuration from a file, or else from the ConfigMap of a default install."""
    namespace, name = _CONFIG_MAP
    try:
        if file is not None:
            return load(file.read_bytes())
        with contextlib.suppress(Forbidden):
            stored = await session.find(CONFIG_MAPS, name, namespace)
            if text := ((stored or {}).get("data") or {}).get(_CONFIG_KEY):
                return load(text.encode())
    except (ConfigError, OSError) as error:
        raise click.ClickException(f"{file or f'ConfigMap {namespace}/{name}'}: {error}") from error
    raise click.ClickException(
        f"cannot read ConfigMap {namespace}/{name}: give the manager's configuration with --config"
    )


async def read_snapshot(session: Session, config: Configuration) -> StaticClusterState:
    """Read the cluster.

    The user must be allowed to list Kueue's kinds and namespaces. Any other kind that is forbidden is left out with a
    warning.
    """
    snapshot = StaticClusterState(config)
    for resource in snapshot.observers():
        try:
            for obj in await session.list(resource):
                snapshot.put(resource, obj)
        except Forbidden:
            if resource.group == GROUP or resource.kind == "Namespace":
                raise
            session.warn(f"you may not list {resource.plural}, so the plan ignores them")
        except NotServed:
            if resource != TIME_WINDOWS:
                raise
    for resource in (CLUSTER_TRAINING_RUNTIMES, TRAINING_RUNTIMES):
        with contextlib.suppress(Forbidden, NotServed):
            for obj in await session.list(resource):
                snapshot.put(resource, obj)
    if any(map(snapshot.places_on_nodes, snapshot.flavors)):
        await _read_hardware(session, snapshot)
    await _read_capacity(session, snapshot)
    return snapshot


async def read_spending(session: Session, snapshot: StaticClusterState, now: float) -> Callable[[], Spent]:
    """Fetch the usage in each kind of period, and return a function that sums it for the budgets then in force."""
    used: dict[Period, list[UserUsage]] = {}
    try:
        for period in Period:
            since = int(period_of(period, now)[0])
            used[period] = (await history.usage(session, "", since, int(now))).body.items
    except (Forbidden, NotServed, Undecided):
        session.warn("the record of runs cannot be read, so budgets count as unspent")

    def spending() -> Spent:
        spent: Spent = {queue: {} for queue in snapshot.budgets.of}
        for period, item in ((period, item) for period, items in used.items() for item in items):
            for queue in (item.cluster_queue, make_key(item.namespace, item.local_queue)):
                if queue in spent and snapshot.budgets.of[queue].period is period:
                    amount = item.resource_seconds / in_units(item.resource, 1)
                    for key in budget_keys(item.flavor, item.resource):
                        spent[queue][key] = spent[queue].get(key, 0.0) + amount
        return spent

    return spending


async def _read_capacity(session: Session, snapshot: StaticClusterState) -> None:
    capacities = FlavorCapacities(snapshot.engine)
    for flavor in snapshot.flavors:
        capacities.observe_flavor(flavor)
    if capacities.is_used:
        # Only the manager knows when a node went out of use, so here each counts as long gone.
        async for node in session.items(NODES):
            capacities.observe_node(key_of(node), slim_node(node), now=0)
        capacities.publish(time.time())


async def _read_hardware(session: Session, snapshot: StaticClusterState) -> None:
    hardware = NodeState(snapshot.engine)
    async for node in session.items(NODES):
        hardware.observe_node(key_of(node), None, slim_node(node))
    async for pod in session.items(PODS):
        hardware.observe_pod(key_of(pod), None, slim_pod(pod))
    snapshot.mark_nodes_synced()
