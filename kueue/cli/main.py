"""The entry point. A command's module is imported only when it runs, so that `--help` is instant."""

import importlib
import sys
from pathlib import Path
from typing import NamedTuple

import click


class Entry(NamedTuple):
    module: str  # Under kueue.cli. It holds a click command in an attribute named as the command is.
    summary: str


COMMANDS = {
    "manager": Entry("manager", "Run the controller manager."),
    "sandbox": Entry("sandbox", "Run a local control plane with Kueue in it."),
}


class Root(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if (entry := COMMANDS.get(cmd_name)) is None:
            return None
        command: click.Command = getattr(importlib.import_module(f"kueue.cli.{entry.module}"), cmd_name)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, entry.summary) for name, entry in COMMANDS.items()])


@click.group("kueue", cls=Root, context_settings={"help_option_names": ["-h", "--help"]})
def root() -> None:
    """See and steer Kueue's queues."""


def main() -> None:
    root(prog_name="kubectl kueue" if Path(sys.argv[0]).stem == "kubectl-kueue" else "kueue")
