"""Which earlier visit a command carries on from."""

import os
import time

import click
from click.core import ParameterSource

from aep_tui.cli.inputs import Inputs
from aep_tui.config import LOCAL
from aep_tui.notes import key_of
from aep_tui.query.absence import NEWS_SECONDS
from aep_tui.query.memory import Memory


def memory_for(inputs: Inputs) -> Memory:
    """Also has `inputs` look back as far as the person has been away, unless they said how far."""
    memory = Memory.opened(_sources_key(inputs), map(key_of, _members(inputs)))
    is_unsaid = click.get_current_context().get_parameter_source("since") is ParameterSource.DEFAULT
    if is_unsaid and (visit := memory.visit):
        inputs.back_to = max(visit.behind_since, time.time() - NEWS_SECONDS)
    return memory


def _sources_key(inputs: Inputs) -> str | None:
    """The same in any order. None for what is piped in, which may be anything another time."""
    is_named = inputs.sources or inputs.commands or inputs.listen or inputs.names_no_source
    if not is_named or any(s == "-" or s.startswith(("/dev/", "/proc/")) for s in inputs.sources):
        return None
    sources = set(map(_plain, inputs.sources))
    return key_of(sorted(sources), sorted(map(str, inputs.commands)), inputs.listen)


def _members(inputs: Inputs) -> list[str]:
    """With groups opened."""
    if _sources_key(inputs) is None:
        return []
    config = inputs.config
    opened = (config.members(s) if s in config.names else [s] for s in inputs.sources)
    others = *inputs.commands, inputs.listen, LOCAL * inputs.reads_usual_places
    return [_plain(source) for group in opened for source in group] + list(filter(None, others))


def _plain(source: str) -> str:
    return os.path.realpath(source) if os.path.lexists(source) else source
