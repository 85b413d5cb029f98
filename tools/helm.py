"""This module renders the chart with the real Helm, for the generators that derive files from it."""

import asyncio
import json
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import yaml

from kueue.install.naming import DEFAULT_NAMESPACE, DEFAULT_PREFIX
from kueue.objects import Json
from kueue.sandbox.programs import program
from tools import chart
from tools.generate import ROOT


@contextmanager
def fresh_chart() -> Iterator[Path]:
    """Yield a copy of the chart whose derived files are up to date, even if those in the checkout are not."""
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, chart.FOLDER)
        shutil.copytree(ROOT / chart.FOLDER, copy)
        for name, content in chart.files().items():
            path = Path(folder, name)
            path.parent.mkdir(exist_ok=True)
            path.write_text(content, encoding="utf-8")
        yield copy


def render(folder: Path, values: Json) -> list[tuple[str, Json]]:
    """Return the objects of the release `kueue`, each with the path of its template."""
    command = [str(asyncio.run(program("helm"))), "template", DEFAULT_PREFIX, str(folder), "-n", DEFAULT_NAMESPACE]
    output = subprocess.check_output([*command, "--skip-tests", "--values=-"], input=json.dumps(values), text=True)
    _, *parts = re.split(r"^---\n# Source: kueue/templates/(\S+)\n", output, flags=re.MULTILINE)
    documents = (yaml.load(text, yaml.CSafeLoader) for text in parts[1::2])
    return [(source, obj) for source, obj in zip(parts[::2], documents, strict=True) if obj]
