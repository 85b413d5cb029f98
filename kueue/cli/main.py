"""This module has the entry points. It imports a command only when that runs, so that `--help` is quick."""

import atexit
import gc
import importlib
import sys
from collections.abc import Sequence
from typing import Any, NamedTuple, NoReturn

import click
from click.exceptions import NoArgsIsHelpError, NoSuchCommand

from kueue.cli.groups import COMPLETE_VARIABLE, CommandGroup, connection_flags
from kueue.cli.lazy_imports import defer_unused_modules

PLUGIN = "kubectl kueue"
INTERRUPTED = 130
_NEW_OBJECTS_BETWEEN_COLLECTIONS = 200_000  # Python's default is 700.
# The last line of a completion reply tells kubectl whether the shell may offer file names.
_FILES, _NO_FILES = ":0", ":4"


class CommandEntry(NamedTuple):
    source: str  # This names the click command as "module:attribute", relative to kueue.cli.
    summary: str
    takes_connection_flags: bool = True
    loads_adapters: bool = False  # An adapter is a user's code, which needs every library imported in the usual way.


COMMANDS = {
    "run": CommandEntry("commands.run.command:run", "Queue a job, an array of jobs or a shell, with no manifest."),
    "wait": CommandEntry("commands.follow:wait", "Wait for a job to end, and exit with its result."),
    "logs": CommandEntry("commands.follow:logs", "Print or follow a job's logs."),
    "cancel": CommandEntry("commands.follow:cancel", "Delete jobs that wait or run."),
    "list": CommandEntry(
        "commands.listing.queues:listing", "List queues, Workloads, flavors, workers or a job's Pods."
    ),
    "top": CommandEntry("commands.top:top", "Show who uses, borrows, lends and waits for quota."),
    "usage": CommandEntry("commands.usage:usage", "Show who held how much quota over a period."),
    "explain": CommandEntry(
        "commands.explain:explain", "Say why a job waits, when it will start, and what would start it."
    ),
    "plan": CommandEntry(
        "commands.plan.command:plan",
        "Preview what changed queues or new jobs would do to the cluster.",
        loads_adapters=True,
    ),
    "dashboard": CommandEntry("commands.dashboard.command:dashboard", "Open a local web page of the queues."),
    "simulate": CommandEntry(
        "commands.simulate:simulate", "Replay a history of jobs against queue manifests.", takes_connection_flags=False
    ),
    "create": CommandEntry("commands.create:create", "Create a ClusterQueue, a LocalQueue or a ResourceFlavor."),
    "set": CommandEntry("commands.set_quota:set_group", "Change a quota."),
    "move": CommandEntry("commands.move:move", "Move a waiting job to another LocalQueue."),
    "priority": CommandEntry("commands.move:priority", "Give a job another priority class."),
    "extend": CommandEntry("commands.extend:extend", "Give a running job more time."),
    "drain": CommandEntry("commands.drain.command:drain", "Drain a cohort, ClusterQueues or a flavor for maintenance."),
    "stop": CommandEntry("commands.stop:stop", "Stop a job, a Workload or a queue."),
    "resume": CommandEntry("commands.stop:resume", "Resume a job, a Workload or a queue."),
    "delete": CommandEntry("commands.delete:delete", "Delete queues, flavors, or Workloads and their jobs."),
    "get": CommandEntry("commands.passthrough:get", "Print objects, through kubectl."),
    "describe": CommandEntry("commands.passthrough:describe", "Show objects with their events, through kubectl."),
    "edit": CommandEntry("commands.passthrough:edit", "Edit an object, through kubectl."),
    "patch": CommandEntry("commands.passthrough:patch", "Patch an object, through kubectl."),
    "doctor": CommandEntry(
        "doctor.command:doctor", "Check an installation, or whether a Kueue cluster can be taken over."
    ),
    "manager": CommandEntry(
        "commands.manager:manager", "Run the controller manager.", takes_connection_flags=False, loads_adapters=True
    ),
    "sandbox": CommandEntry(
        "commands.sandbox:sandbox", "Run a local control plane with Kueue in it.", takes_connection_flags=False
    ),
    "version": CommandEntry("commands.version:version", "Print this program's version, and the manager's image."),
    "completion": CommandEntry("commands.completion:completion", "Print a shell's completion script."),
    "help": CommandEntry("commands.completion:show_help", "Show a command's help."),
}


class Root(CommandGroup):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if (entry := COMMANDS.get(cmd_name)) is None:
            return None
        module, _, attribute = entry.source.partition(":")
        command: click.Command = getattr(importlib.import_module(f"kueue.cli.{module}"), attribute)
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if not ctx.resilient_parsing:
            if (entry := COMMANDS.get(args[0])) is None:
                raise NoSuchCommand(args[0], possibilities=COMMANDS, ctx=ctx)
            if not entry.takes_connection_flags and (given := connection_flags(ctx)):
                raise click.UsageError(f"{next(iter(given))} cannot come before '{args[0]}'.", ctx)
        return super().resolve_command(ctx, args)

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[Any]:
        from click.shell_completion import CompletionItem

        names = [
            CompletionItem(name, help=each.summary) for name, each in COMMANDS.items() if name.startswith(incomplete)
        ]
        return names + click.Command.shell_complete(self, ctx, incomplete)

    def complete_connection_flag(self, ctx: click.Context, flag: str, typed: str) -> list[str]:
        from kueue.cli.client.suggestions import for_connection_flag

        return for_connection_flag(ctx, flag, typed)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, entry.summary) for name, entry in COMMANDS.items()])

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        self.format_commands(ctx, formatter)
        click.Command.format_options(self, ctx, formatter)

    def main(self, args: Sequence[str] | None = None, *more: Any, **settings: Any) -> NoReturn:
        """Run and exit as kubectl does: with 0 after printing help, and with 1 for a wrong command line."""
        try:
            sys.exit(super().main(args, *more, **{**settings, "standalone_mode": False}))
        except NoArgsIsHelpError as error:
            click.echo(error.format_message())
            sys.exit(0)
        except click.UsageError as error:
            hint = f" See '{error.ctx.command_path} --help'." if error.ctx else ""
            _fail(" ".join(error.format_message().split()) + hint, 1)
        except click.ClickException as error:
            _fail(error.format_message(), error.exit_code)
        except click.Abort:
            sys.exit(INTERRUPTED)


def _fail(message: str, code: int) -> NoReturn:
    from kueue.cli.text import clean

    click.echo("Error: " + clean(message, keep="\n"), err=True)
    sys.exit(code)


@click.group("kueue", cls=Root, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
def root() -> None:
    """Submit jobs to Kueue's queues, and inspect and manage those queues."""


def _start_quickly() -> None:
    """Most of a command's time goes to imports, and the collector would walk them again and again, and once at exit."""
    gc.set_threshold(_NEW_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    # The command line is not parsed yet. A command with an argument that names another is at worst slower.
    if not any(entry.loads_adapters for name, entry in COMMANDS.items() if name in sys.argv):
        defer_unused_modules()


def main() -> None:
    _start_quickly()
    as_plugin = sys.argv[0].removesuffix(".exe").endswith("kubectl-kueue")
    root(prog_name=PLUGIN if as_plugin else "kueue", complete_var=COMPLETE_VARIABLE)


def complete_for_kubectl() -> None:
    """Run `kubectl_complete-kueue`, the program that kubectl calls to complete its plug-in's command line."""
    from click.shell_completion import ShellComplete

    _start_quickly()
    *before, typed = sys.argv[1:] or [""]
    items = ShellComplete(root, {}, PLUGIN, COMPLETE_VARIABLE).get_completions(before, typed)
    for item in items:
        if item.type == "plain":
            click.echo(f"{item.value}\t{item.help}" if item.help else item.value)
    click.echo(_FILES if any(item.type != "plain" for item in items) else _NO_FILES)
