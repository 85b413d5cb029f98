"""This module generates docs/reference/cli.md from the commands themselves."""

import inspect
from collections.abc import Iterator

import click

from kueue.cli.main import COMMANDS, PLUGIN, root
from tools.markdown import table

_INTRODUCTION = """# Command reference

Generated from the commands by `make generate`. [The command line](../cli.md) shows them in use.
`kueue` and `kubectl kueue` are the same program.

## Connection flags

These may stand before or after any subcommand but `manager` and `sandbox`."""


def files() -> dict[str, str]:
    ctx = click.Context(root, info_name=PLUGIN, help_option_names=[])
    parts = [_INTRODUCTION, _flags(ctx), *_subcommands(ctx)]
    return {"docs/reference/cli.md": "\n\n".join(filter(None, parts)) + "\n"}


def _subcommands(parent: click.Context) -> Iterator[str]:
    group = parent.command
    for name in COMMANDS if group is root else getattr(group, "commands", ()):
        assert isinstance(group, click.Group)
        command = group.get_command(parent, name)
        assert command is not None
        ctx = click.Context(command, parent, name)
        yield f"{'##' if group is root else '###'} {ctx.command_path.removeprefix(PLUGIN).strip()}"
        yield f"`{' '.join([ctx.command_path, *command.collect_usage_pieces(ctx)])}`"
        yield inspect.cleandoc(command.help or "").replace("\b\n", "")
        if aliases := getattr(command, "aliases", ()):
            yield f"Aliases: {', '.join(f'`{alias}`' for alias in aliases)}."
        yield _flags(ctx)
        yield from _subcommands(ctx)


def _flags(ctx: click.Context) -> str:
    records = [
        record
        for each in ctx.command.params
        if isinstance(each, click.Option) and (record := each.get_help_record(ctx))
    ]
    return table(("Flag", "Meaning"), [(f"`{flag}`", meaning) for flag, meaning in records]) if records else ""
