"""This module runs kubectl, for the work that only kubectl can do exactly as its users expect."""

import json
import shutil
import subprocess

import click

from kueue.cli.groups import connection_arguments
from kueue.objects import Json

MAX_TEMPLATE_BYTES = 30_000  # The template is passed as an argument, whose size the system limits.


def command_line(purpose: str, *arguments: str) -> list[str]:
    if (program := shutil.which("kubectl")) is None:
        raise click.ClickException(f"{purpose} needs kubectl, which is not on the PATH")
    return [program, *connection_arguments(click.get_current_context()), *arguments]


def render(document: Json, language: str, template: str, *, allow_missing_keys: bool) -> str:
    """Apply a JSONPath or Go template. kubectl has its own dialects of them, so kubectl runs them, locally."""
    if len(template.encode()) > MAX_TEMPLATE_BYTES or "\0" in template:
        raise click.ClickException(f"a template must be UTF-8 text of at most {MAX_TEMPLATE_BYTES} bytes")
    # kubectl would take a list apart and print each item, so the document travels inside another object.
    carrier = {"apiVersion": "v1", "kind": "Carrier", "metadata": {"name": "carrier"}, "carried": document}
    if language == "go-template":
        wrapped = '{{define "given"}}' + template + '{{end}}{{template "given" .carried}}'
    else:
        wrapped = "{range .carried}" + template + "{end}"
    arguments = ["patch", "--local", "-f", "-", "--type=merge", "-p", "{}", f"--output={language}={wrapped}"]
    arguments.append(f"--allow-missing-template-keys={allow_missing_keys}")
    result = subprocess.run(
        command_line(f"-o {language}", *arguments), input=json.dumps(carrier), capture_output=True, encoding="utf-8"
    )
    if result.returncode:
        cause = result.stderr.strip().partition("\n")[0].removeprefix("error: ").partition(" Printing more")[0]
        raise click.ClickException(f"the template failed: {cause.replace(wrapped, template)}")
    return result.stdout
