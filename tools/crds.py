"""This module generates the CRDs as YAML files, for kustomize."""

from kueue.api.crds import definitions
from kueue.documents import dump

HEADER = "# Generated from the types in kueue/api by `make generate`. Do not edit.\n"


def files() -> dict[str, str]:
    return {
        f"config/crd/bases/{crd['spec']['group']}_{crd['spec']['names']['plural']}.yaml": HEADER + dump(crd)
        for crd in definitions()
    }
