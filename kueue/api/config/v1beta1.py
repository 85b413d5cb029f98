"""This module converts a v1beta1 configuration file to v1beta2."""

from typing import Any

from kueue.api.config.model import V1BETA2
from kueue.api.config.problems import Problem, quoted
from kueue.api.config.sections.queueing import BOTH_STRATEGIES

# The blocks that count only with `enable: true`, and their defaults where those differ from v1beta2's.
_BLOCKS_WITH_ENABLE: dict[str, dict[str, Any]] = {
    "fairSharing": {"preemptionStrategies": list(BOTH_STRATEGIES)},
    "waitForPodsReady": {"timeout": "5m", "blockAdmission": True},
}

# What to tell someone who uses one of these keys in a v1beta2 file.
RETIRED_KEYS = {
    "fairSharing.enable": "in v1beta2 the block's presence turns fair sharing on",
    "waitForPodsReady.enable": "in v1beta2 it is on unless the gate DisableWaitForPodsReady is set",
    "integrations.podOptions": "use managedJobsNamespaceSelector",
    "queueVisibility": "the visibility API replaces it",
}


def convert(old: dict[str, Any]) -> tuple[dict[str, Any], list[str], list[Problem]]:
    """Return the document in v1beta2, the names of its disabled blocks, and any errors.

    The caller removes the disabled blocks after it has validated their keys.
    """
    new = {**_without(old, "queueVisibility"), "apiVersion": V1BETA2}
    if isinstance(old.get("integrations"), dict):
        new["integrations"] = _without(old["integrations"], "podOptions")
    disabled, problems = [], []
    for name, defaults in _BLOCKS_WITH_ENABLE.items():
        block = {} if old.get(name) is None else old[name]
        if not isinstance(block, dict):
            continue
        enable = block.get("enable")
        if not isinstance(enable, bool | None):
            problems.append(Problem(f"{name}.enable", f"must be true or false, not {quoted(enable)}"))
        if not enable:
            disabled.append(name)
        missing = {key: value for key, value in defaults.items() if block.get(key) in (None, [])}
        new[name] = _without(block, "enable") | missing
    return new, disabled, problems


def _without(block: dict[str, Any], unwanted: str) -> dict[str, Any]:
    return {key: value for key, value in block.items() if key != unwanted}
