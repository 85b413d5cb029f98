"""The CRDs as YAML, for kustomize."""

import yaml

from kueue.api.crds import definitions

HEADER = "# Generated from the types in kueue/api by `make generate`. Do not edit.\n"


def files() -> dict[str, str]:
    return {
        f"config/crd/bases/{crd['spec']['group']}_{crd['spec']['names']['plural']}.yaml": HEADER
        + yaml.safe_dump(crd, sort_keys=False, width=120)
        for crd in definitions()
    }
