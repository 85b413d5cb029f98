"""`completion` and `help`, and the program that kubectl asks to complete its plug-in's command line."""

import sys

import click
from click.shell_completion import ShellComplete, get_completion_class

from kueue.cli.groups import Command
from kueue.cli.main import COMPLETE_VARIABLE, PLUGIN, root

# The last line of an answer to kubectl says whether the shell may offer file names.
_FILES, _NO_FILES = ":0", ":4"


@click.command(cls=Command)
@click.argument("shell", type=click.Choice(["bash", "fish", "powershell", "zsh"]))
def completion(shell: str) -> None:
    """Print the script that completes `kueue` in a shell.

    `kubectl kueue` needs none: kubectl's own completion finds kubectl_complete-kueue on the PATH.
    """
    completer = get_completion_class(shell)
    assert completer is not None
    click.echo(completer(root, {}, "kueue", COMPLETE_VARIABLE).source())


@click.command("help", cls=Command)
@click.argument("words", nargs=-1, metavar="[COMMAND]...")
@click.pass_context
def show_help(ctx: click.Context, words: tuple[str, ...]) -> None:
    """Show a command's help."""
    with root.make_context(ctx.find_root().info_name, [*words, "--help"]) as asked:
        root.invoke(asked)


def complete_for_kubectl() -> None:
    *before, typed = sys.argv[1:] or [""]
    items = ShellComplete(root, {}, PLUGIN, COMPLETE_VARIABLE).get_completions(before, typed)
    for item in items:
        if item.type == "plain":
            click.echo(f"{item.value}\t{item.help}" if item.help else item.value)
    click.echo(_FILES if any(item.type != "plain" for item in items) else _NO_FILES)
