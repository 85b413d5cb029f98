"""This module fails `make generate` and `make verify` when the chart changes a selector that has been released.

A Deployment's selector is immutable, so a change to it fails every upgrade. A change to any other selector leaves the
Pods unreachable or unprotected during the rollout. The kustomize folders are rendered from the chart, so they are
covered too.
"""

import sys
from pathlib import Path

import yaml

from kueue.objects import Json, dig
from tools.helm import fresh_chart, render

RELEASED = Path(__file__).with_suffix(".yaml")

_EVERY_SELECTOR = {
    "enablePrometheus": True,
    "networkPolicy": {"enabled": True},
    "controllerManager": {"podDisruptionBudget": {"enabled": True}},
}


def files() -> dict[str, str]:
    with fresh_chart() as chart:
        if found := changes(chart):
            sys.exit("\n".join(found))
    return {}


def changes(chart: Path) -> list[str]:
    released = yaml.safe_load(RELEASED.read_text(encoding="utf-8"))
    present: Json = {
        f"{obj['kind']}/{obj['metadata']['name']}": selector
        for _, obj in render(chart, _EVERY_SELECTOR)
        if (selector := dig(obj, "spec", "selector") or dig(obj, "spec", "podSelector"))
    }
    changed = [
        f"{name}: the released selector is {selector}, but the chart renders {present.get(name)}"
        for name, selector in released.items()
        if present.get(name) != selector
    ]
    return changed + [f"{name}: add its selector to tools/{RELEASED.name}" for name in present if name not in released]
