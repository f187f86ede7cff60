"""`aep-tui hook`, as help and completion know it. `aep_tui.hook` runs it, without click."""

import click

from aep_tui.hook.entry import AGENTS


@click.command()
@click.argument("agent", type=click.Choice(AGENTS))
@click.option("--print-config", is_flag=True, help="Print the settings to paste.")
def hook(agent: str, print_config: bool) -> None:
    """Be Claude Code's or Codex's permission hook."""
