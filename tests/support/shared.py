"""This module finds the outside test data, such as other projects' schemas, in a folder beside the checkout."""

import gzip
import json
import os
from pathlib import Path

import pytest

SHARED = Path(os.environ.get("KUEUE_TEST_DATA") or Path(__file__).resolve().parents[3] / "shared")

needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="the outside test data in ../shared is absent")


def shared_crd(folder, name):
    """A CRD from `schemas/kueue` or `schemas/others`, by its name."""
    return json.loads(gzip.decompress((SHARED / "schemas" / folder / f"{name}.json.gz").read_bytes()))
