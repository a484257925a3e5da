"""Completion for shells."""

import click
from click.shell_completion import BashComplete, FishComplete, ZshComplete

_SHELLS = {shell.name: shell for shell in (BashComplete, ZshComplete, FishComplete)}


@click.command()
@click.argument("shell", type=click.Choice(list(_SHELLS), case_sensitive=False))
@click.pass_context
def completions(context: click.Context, shell: str) -> None:
    """Print a completion script for your shell.

    For example, put eval "$(hindsight-tui completions zsh)" in ~/.zshrc.
    """
    click.echo(_SHELLS[shell](context.find_root().command, {}, "hindsight-tui", "_HINDSIGHT_TUI_COMPLETE").source())
