"""This module renders the chart and the kustomize folders with the real Helm and kustomize."""

import asyncio
import json
import os
import re
import subprocess
from pathlib import Path

import yaml

from kueue.sandbox.programs import program

ROOT = Path(__file__).resolve().parents[2]
CHART = ROOT / "charts/kueue"

EVERY_OPTION = {
    "enablePrometheus": True,
    "enableCertManager": True,
    "enableVisibilityAPF": True,
    "networkPolicy": {"enabled": True},
    "metrics": {"alerts": {"enabled": True}, "dashboard": {"enabled": True}},
    "controllerManager": {
        "replicas": 2,
        "podDisruptionBudget": {"enabled": True},
        "topologySpreadConstraints": [
            {"maxSkew": 1, "topologyKey": "kubernetes.io/hostname", "whenUnsatisfiable": "ScheduleAnyway"}
        ],
    },
}
# Collecting garbage is a third of the work of a short run of Helm, kustomize or kubectl.
_LESS_COLLECTION = {"GOGC": "800"}


class Failed(AssertionError):
    """A program failed. The message is its error output."""


async def run(*command, stdin="", environment=None, cwd=None):
    """Run a program that must succeed, and return its output. It is killed if the task is cancelled."""
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    variables = os.environ | _LESS_COLLECTION | (environment or {})
    child = await asyncio.create_subprocess_exec(*command, env=variables, cwd=cwd, **pipes)
    try:
        output, errors = await child.communicate(stdin.encode())
    finally:
        if child.returncode is None:
            child.kill()
    if child.returncode:
        raise Failed(errors.decode() + output.decode()[-2000:])
    return output.decode()


def parse(text):
    return [obj for obj in yaml.load_all(text, yaml.CSafeLoader) if obj]


async def render_text(values=None, *flags, release="kueue", namespace="kueue-system", helm="helm"):
    command = [await program(helm), "template", release, CHART, f"--namespace={namespace}", "--kube-version=1.34.0"]
    return await run(*command, "--values=-", *flags, stdin=json.dumps(values or {}))


async def render(values=None, *flags, **options):
    return parse(await render_text(values, *flags, **options))


async def build(folder):
    return parse(await run(await program("kustomize"), "build", folder))


def overlay(folder, **fields):
    """Write a kustomization. The folders that it lists are named from `config/`."""
    for field in fields.keys() & {"resources", "components", "transformers"}:
        fields[field] = [os.path.relpath(ROOT / "config" / name, folder) for name in fields[field]]
    (folder / "kustomization.yaml").write_text(json.dumps(fields))
    return folder


def of_kind(objects, *kinds):
    return [obj for obj in objects if obj["kind"] in kinds]


def named(objects, kind, suffix=""):
    [obj] = [obj for obj in of_kind(objects, kind) if obj["metadata"]["name"].endswith(suffix)]
    return obj


def identity(obj):
    return obj["kind"], obj["metadata"].get("namespace"), obj["metadata"]["name"]


def pod_spec(objects):
    return named(objects, "Deployment", "-controller")["spec"]["template"]["spec"]


def configuration_text(objects):
    return named(objects, "ConfigMap", "manager-config")["data"]["controller_manager_config.yaml"]


def documented(heading, language, page="install.md"):
    """Return the code blocks of one section of a page in docs/."""
    sections = re.split(r"^##+ (.*)\n", (ROOT / "docs" / page).read_text(), flags=re.MULTILINE)
    section = sections[sections.index(heading) + 1]
    return re.findall(rf"^```{language}\n(.*?)^```", section, flags=re.MULTILINE | re.DOTALL)
