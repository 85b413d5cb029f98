"""This module generates docs/compatibility.md from the support table and from differences.yaml."""

from pathlib import Path

import yaml

from kueue.api.config import schema, support
from kueue.api.config.gates import GATES, FeatureGate
from kueue.api.frameworks import FRAMEWORKS
from tools.markdown import table

_PAGE = """\
<!-- Generated from kueue/api/config/support.py and tools/differences.yaml by `make generate`. -->
# Compatibility with Kueue

This project is an independent implementation of Kueue v0.19.2's API and configuration. This page says what it does
with each part of them.

{levels}

## Differences in behaviour

Backfill, budgets, drains, protected run time and urgent classes are additions, set by `kueue-py.io` annotations that
Kueue ignores. [Scheduling](scheduling.md) explains the terms below.

{differences}

## Job frameworks

Every name that Kueue takes in `integrations.frameworks` is supported: {frameworks}.

## API fields

Every kind and field of `kueue.x-k8s.io`, at v1beta1 and v1beta2, is supported except those below. They are stored
and converted, but nothing acts on them.

{fields}

## Configuration keys

A row covers the keys below it that have no row. The [configuration reference](reference/configuration.md) describes
each key.

{keys}

## Feature gates

Every gate is accepted at its default.

{gates}
"""

_MEANINGS = {
    support.Level.SUPPORTED: "Works as in Kueue.",
    support.Level.DIFFERENT: "Works, with the difference stated.",
    support.Level.FIXED: "The gate's default behaviour is there. Its other value stops the manager's start.",
    support.Level.UNAVAILABLE: "Accepted, and has no effect.",
    support.Level.REFUSED: "Anything but the default stops the manager's start, with the key's path.",
}


def files() -> dict[str, str]:
    differences = yaml.safe_load(Path(__file__).with_name("differences.yaml").read_bytes())
    blocks = dict.fromkeys((path for path in schema.by_path() if "." not in path), support.SUPPORTED)
    page = _PAGE.format(
        levels=table(["Status", "Meaning"], _MEANINGS.items()),
        differences="\n\n".join(_area(name, rows) for name, rows in differences.items()),
        frameworks=", ".join(f"`{name}`" for name in FRAMEWORKS),
        fields=_verdicts("Kind or field", dict(sorted(support.API_FIELDS.items()))),
        keys=_verdicts("Key", dict(sorted((blocks | support.KEYS).items()))),
        gates=table(
            ["Gate", "Default", "Status", "Why"],
            ([f"`{name}`", _default(gate), *support.GATES[name]] for name, gate in GATES.items()),
        ),
    )
    return {"docs/compatibility.md": page}


def _area(name: str, rows: list[dict[str, str]]) -> str:
    columns = ["Topic", "Kueue", "Here", "Why"]
    return f"### {name}\n\n" + table(columns, ([row[column.lower()] for column in columns] for row in rows))


def _verdicts(subject: str, rows: dict[str, support.Support]) -> str:
    return table([subject, "Status", "Why"], ([f"`{name}`", *verdict] for name, verdict in rows.items()))


def _default(gate: FeatureGate) -> str:
    return ("on" if gate.default else "off") + (", locked" if gate.locked else "")
