"""`aep-tui hook`, as help and completion know it. `aep_tui.hook` runs it, without click."""

import click

from aep_tui.formats.registry import formats, prompts

_WHOSE = " or ".join(f"{format.title}'s" for format in formats() if format.prompt)


@click.command(help=f"Be {_WHOSE} permission hook.")
@click.argument("agent", type=click.Choice(list(prompts())))
@click.option("--print-config", is_flag=True, help="Print the settings to paste.")
def hook(agent: str, print_config: bool) -> None:
    pass
