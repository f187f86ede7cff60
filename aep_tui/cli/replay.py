"""`aep-tui replay`"""

from typing import Any

import click

from aep_tui.cli.common.screen import screen_options, show
from aep_tui.cli.inputs import Inputs
from aep_tui.cli.inputs.options import source_options
from aep_tui.errors import UsageError
from aep_tui.feeds.intake import Intake
from aep_tui.model.store import Store
from aep_tui.query.playhead import SPEEDS
from aep_tui.ui.setup import Replay, Setup


@click.command()
@source_options
@click.option("--at", metavar="PLACE", help="Start at 40%, 10:15:03, +5m, or an event's number.")
@click.option("--speed", default="1", metavar="FACTOR", help="From 0.25 to 1000.")
@screen_options
def replay(at: str | None, speed: str, **given: Any) -> None:
    """Play recordings, merged by time. It starts paused, and never sends anything."""
    factor = click.FLOAT(speed.rstrip("x×"))
    if not (factor and SPEEDS[0] <= factor <= SPEEDS[-1]):
        raise UsageError(f"--speed goes from {SPEEDS[0]} to {SPEEDS[-1]}.")
    inputs = Inputs.take_from(given)
    intake = Intake(Store(), inputs.feeds())
    why_not = "This is a replay, so nothing can be sent."
    show(Setup(intake, inputs.config, why_not, replay=Replay(at, factor)), **given)
