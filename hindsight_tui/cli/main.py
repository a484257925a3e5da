"""The top-level command, and the one place that turns failures into messages and exit codes."""

import os
import sys
from importlib import import_module

import click

from engine import VERSION
from engine.errors import describe
from hindsight_tui.cli.options import LEAVING_SECONDS, bank_option
from hindsight_tui.cli.output import warn

# Command to module. A module is imported only when one of its commands runs, and imports the engine only then too.
COMMANDS = {
    "demo": "screens",
    "sync": "syncing",
    "watch": "syncing",
    "status": "syncing",
    "banks": "banks",
    "facts": "reading",
    "show": "reading",
    "recall": "reading",
    "graph": "reading",
    "retain": "curating",
    "edit": "curating",
    "delete": "curating",
    "link": "curating",
    "defense": "defense",
    "scan": "leaks",
    "purge": "leaks",
    "reflect": "reflecting",
    "insights": "reflecting",
    "pages": "reflecting",
    "llm": "llm",
    "install": "agents",
    "uninstall": "agents",
    "hook": "agents",
    "mcp": "agents",
    "activity": "agents",
    "remote": "remotes",
    "push": "remotes",
    "export": "archives",
    "import": "archives",
    "completions": "completions",
}
EXIT_ERROR, EXIT_INTERRUPTED = 2, 130


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        commands = vars(import_module(f"hindsight_tui.cli.{COMMANDS[cmd_name]}")).values()
        return next(each for each in commands if isinstance(each, click.Command) and each.name == cmd_name)

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:  # as after `| head`; click would exit 1, which means that a scan found something
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return 0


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
