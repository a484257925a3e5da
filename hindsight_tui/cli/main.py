"""The top-level command, and the one place that turns failures into messages and exit codes."""

import os
import sys
from importlib import import_module

import click

from engine import VERSION
from engine.errors import describe
from hindsight_tui.cli.options import LEAVING_SECONDS, bank_option
from hindsight_tui.cli.output import warn

# Each command's module, which is imported only when one of its commands runs, and imports the engine only then too.
_SECTIONS = {
    "Start": {"demo": "screens", "sync": "syncing", "watch": "syncing", "status": "syncing", "banks": "banks"},
    "Read": {
        **dict.fromkeys(("facts", "show", "recall", "graph"), "reading"),
        **dict.fromkeys(("reflect", "insights", "pages"), "reflecting"),
    },
    "Change": dict.fromkeys(("retain", "edit", "delete", "link"), "curating"),
    "Secrets": {"defense": "defense", "scan": "leaks", "purge": "leaks"},
    "Agents": dict.fromkeys(("install", "uninstall", "activity", "hook", "mcp"), "agents"),
    "Share": {"export": "archives", "import": "archives", "remote": "remotes", "push": "remotes"},
    "Set up": {"llm": "llm", "completions": "completions"},
}
COMMANDS = {name: module for section in _SECTIONS.values() for name, module in section.items()}
EXIT_ERROR, EXIT_INTERRUPTED = 2, 130


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _load(cmd_name) if cmd_name in COMMANDS else None

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        try:
            return super().resolve_command(ctx, args)
        except click.NoSuchCommand as error:  # click suggests only among commands that are loaded
            raise click.NoSuchCommand(error.command_name, possibilities=COMMANDS, ctx=ctx) from None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, COMMANDS))
        for title, names in _SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(width), _load(name).get_short_help_str(200)) for name in names])

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:  # as after `| head`; click would exit 1, which means that a scan found something
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return 0


def _load(name: str) -> click.Command:
    found = vars(import_module(f"hindsight_tui.cli.{COMMANDS[name]}")).values()
    return next(each for each in found if isinstance(each, click.Command) and each.name == name)


@click.group(cls=LazyGroup, invoke_without_command=True, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(VERSION, prog_name="hindsight-tui")
@bank_option
@click.pass_context
def cli(context: click.Context) -> None:
    """Memory for coding agents that you can see into.

    With no command, opens the app on this repository's bank.
    """
    if context.invoked_subcommand is None:
        from hindsight_tui.cli.screens import open_app

        open_app()


def run(arguments: list[str]) -> int:
    """For a process that ends when this returns."""
    try:
        code = cli.main(arguments, "hindsight-tui", standalone_mode=False, obj={"seconds": LEAVING_SECONDS})
    except click.ClickException as error:
        error.show()
        code = EXIT_ERROR
    except (click.Abort, KeyboardInterrupt):
        code = EXIT_INTERRUPTED
    except Exception as error:
        if os.environ.get("HINDSIGHT_TUI_DEBUG"):
            raise
        warn(f"error: {describe(error)}")
        code = EXIT_ERROR
    except SystemExit as leaving:
        code = leaving.code
    return code if isinstance(code, int) else 0
