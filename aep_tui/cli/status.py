"""`aep-tui status`"""

import fcntl
import os
import select
import stat
import termios
import time
from collections import Counter
from typing import Any

import click

from aep_tui.cli.common.glance import Depth, glance
from aep_tui.cli.common.remembering import memory_for
from aep_tui.cli.inputs import Inputs, is_piped
from aep_tui.cli.inputs.options import source_options
from aep_tui.model.reading.moment import Moment
from aep_tui.model.state import State
from aep_tui.query.absence import Absence
from aep_tui.query.states import States
from aep_tui.text import count

_ORDER = (
    *(State.WAITING, State.PAUSED, State.LOOPING, State.STUCK, State.FAILED, State.GONE),
    *(State.RUNNING, State.UNKNOWN, State.IDLE),
)


@click.command()
@source_options
def status(**given: Any) -> None:
    """Print one short line of who is waiting and who is at work."""
    inputs = Inputs(**given)
    if not (inputs.sources or inputs.commands) and is_piped() and not _brings_input():
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    memory = memory_for(inputs)
    intake = glance(inputs, Depth.STATES)
    moment, sessions = Moment(intake.store), intake.store.changes().take()
    states = States(moment, intake.signs, inputs.config.thresholds, memory)
    changed = states.update(sessions | moment.update(sessions), time.time())
    states.update(Absence(states).update(changed, is_present=True), time.time())
    counts = Counter(states.of(s).state for section in states.sections.values() for s in section)
    parts = [f"{counts[state]:,} {state}" for state in _ORDER if counts[state]]
    if down := sum(feed.state.is_down for feed in intake.feeds):
        parts.append(f"{count(down, 'source')} down")
    if line := " · ".join(parts):
        click.echo(line.encode())


def _brings_input() -> bool:
    """tmux leaves its commands a silent socket as stdin, and a prompt may leave an empty pipe."""
    if stat.S_ISSOCK(os.fstat(0).st_mode):
        return False
    select.select([0], [], [])
    return any(fcntl.ioctl(0, termios.FIONREAD, bytes(4)))
