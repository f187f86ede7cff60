"""One look at what the screen would be showing, for the commands that print it and exit."""

import asyncio
from enum import Enum, auto

import click

from aep_tui.cli.inputs import Inputs
from aep_tui.feeds.intake import Intake
from aep_tui.index.history import History
from aep_tui.index.listing import list_parts
from aep_tui.index.recent import Recent
from aep_tui.model.store import Store
from aep_tui.pacing import finish
from aep_tui.text import one_line


class Depth(Enum):
    """How much of a history is wanted."""

    STATES = auto()
    """Of the sessions that are not under Earlier."""
    BRIEFS = auto()
    EVENTS = auto()


def glance(inputs: Inputs, depth: Depth) -> Intake:
    """Raises UserError if a source fails, but for states in a group that has others to tell of."""
    feeds, processes = inputs.feeds(), inputs.processes()
    intake = Intake(Store(), feeds)
    history: History | None = None
    if inputs.reads_usual_places and depth is not Depth.EVENTS:
        transcripts, logs = inputs.to_index(feeds)
        intake.feeds = [feed for feed in feeds if feed not in transcripts]
        if depth is Depth.STATES:
            processes.look(intake.signs)
            running = [name for _, name in intake.signs.processes]
            history = Recent(transcripts, inputs.config.thresholds, running, inputs.back_to)
        else:
            history = History(transcripts, logs)
    parts = finish(history.parts()) if history else []

    async def read() -> None:
        await intake.run(follow=False)
        is_partial = depth is Depth.STATES and inputs.has_group
        if not is_partial or all(feed.state.is_down for feed in feeds):
            intake.require_sources()
        processes.look(intake.signs)
        if history:
            list_parts(intake, history, parts, with_calls=depth is Depth.BRIEFS)
        if depth is not Depth.STATES:  # it changes what an agent is said to be doing, not its state
            intake.feeds = []
            processes.stand_in(intake)
            await intake.run(follow=False)

    asyncio.run(read())
    for notice in intake.notices:
        click.echo(f"aep-tui: {one_line(notice)}", err=True)
    if intake.store.skipped.count and not intake.store.listed:
        intake.require_events()
    return intake
