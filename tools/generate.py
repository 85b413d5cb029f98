"""This module writes the derived files. With --check it only fails if one differs from what its source gives."""

import argparse
import importlib
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent

# Modules of this package whose `files()` maps a path in the repository to its content.
GENERATORS: list[str] = [
    "cli",
    "compatibility",
    "configuration",
    "crds",
    "api_reference",
    "metric_reference",
    "route_reference",
    "openapi",
    "chart",
    "kustomize",
    "released_selectors",
]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing, and fail on drift")
    parser.add_argument("generators", nargs="*", default=GENERATORS)
    arguments = parser.parse_args()
    drifted = []
    for generator in arguments.generators:
        for name, content in importlib.import_module(f"tools.{generator}").files().items():
            path = ROOT / name
            if path.exists() and path.read_text(encoding="utf-8") == content:
                continue
            drifted.append(name)
            if not arguments.check:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(content, encoding="utf-8")
    for name in drifted:
        print(f"{name} is out of date: run `make generate`" if arguments.check else f"wrote {name}")
    return 1 if arguments.check and drifted else 0


if __name__ == "__main__":
    sys.exit(main())
