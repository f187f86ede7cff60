"""`aep-tui [SOURCE]...`"""

import os
import re
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

import click

from aep_tui.cli.common.remembering import memory_for
from aep_tui.cli.common.screen import has_screen, screen_options, show
from aep_tui.cli.inputs import Inputs, is_piped
from aep_tui.cli.inputs.options import options, source_options
from aep_tui.control.alerts import Alerts
from aep_tui.control.outbox import Outbox
from aep_tui.control.session_alerts import SessionAlerts
from aep_tui.errors import UsageError
from aep_tui.feeds.intake import Feed, Intake
from aep_tui.feeds.listen.hooks import HookListener
from aep_tui.feeds.listen.presence import Presence
from aep_tui.feeds.recorder import Recorder
from aep_tui.feeds.sources import AGENT_SERVER
from aep_tui.formats import formats
from aep_tui.model.eviction import Keep
from aep_tui.model.store import Store
from aep_tui.query.memory import Memory
from aep_tui.ui.setup import Setup

_KEEP = re.compile(r"(\d[\d_,]*)(?:([km])?|([kmg])i?b)", re.IGNORECASE)
*_OTHERS, _LAST = (format.title for format in formats() if format.home)
_WATCHED = f"{', '.join(_OTHERS)} and {_LAST}"
_HOOKED = " and ".join(f"{format.title}'s" for format in formats() if format.prompt)
_HELP = f"""Watch agents, and answer them: those that speak the Agent Event Protocol or
OpenTelemetry, and coding agents.

With no SOURCE it reads the config's default, or else local: ~/.aep/logs and the transcripts of
{_WATCHED}. A SOURCE is local, a name from the config, or:

\b
  PATH, -                   A file, a folder or a glob; stdin
  ssh://HOST[/PATH]         The agents on another machine
  http://HOST, ws://HOST    A relay
  tcp://HOST:PORT, unix://  A stream of lines
  nats://HOST/SUBJECT       A subject on a broker
  {AGENT_SERVER:<25} That agent's server
"""
_READ_ONLY = "This viewer is read-only: start it without --read-only to answer."

viewer_options = options(
    click.option("--read-only", is_flag=True, help="Never send anything."),
    click.option(
        "--record", type=click.Path(dir_okay=False), help="Append every event to this file."
    ),
    click.option(
        "--on-attention",
        metavar="COMMAND",
        help="Run for each new request, with the event on stdin.",
    ),
    click.option(
        "--on-alert",
        metavar="COMMAND",
        help="Run for each alert, with the session as JSON on stdin.",
    ),
    click.option(
        "--keep",
        multiple=True,
        metavar="LIMIT",
        help="Bound history by events (500k) or size (4GiB).  [default: 2m, 2GiB]",
    ),
    click.option("--no-hooks", is_flag=True, help=f"Do not take {_HOOKED} prompts, or ask's."),
)


@click.command(help=_HELP)
@source_options
@click.option("--listen", metavar="ADDRESS", help="Let agents connect: [HOST:]PORT or unix://PATH.")
@click.option(
    "--reply-to",
    metavar="PATH|URL|source",
    help="Send answers to a file, a FIFO or nats://HOST/SUBJECT, or back on their source.",
)
@viewer_options
@screen_options
def watch(
    read_only: bool,
    record: str | None,
    on_attention: str | None,
    on_alert: str | None,
    keep: tuple[str, ...],
    no_hooks: bool,
    **given: Any,
) -> None:
    inputs = Inputs.take_from(given)
    inputs.take_default()
    if record and os.path.realpath(record) in map(os.path.realpath, inputs.paths()):
        raise UsageError(f"{record} cannot be both a source and the recording.")
    if has_screen() and is_piped() and not {"-", "/dev/stdin"} & set(inputs.sources):
        inputs.sources += ("-",)
    memory = memory_for(inputs) if has_screen() else Memory()
    feeds = inputs.feeds(replies=inputs.reply_to == "source" and not read_only, excluded=record)
    intake = Intake(Store(), feeds, parse_keep(keep))
    recorder = Recorder(Path(record), intake) if record else None
    processes, sessions = inputs.processes(), None
    if on_alert or has_screen():
        sessions = SessionAlerts(intake, inputs.config, on_alert)
        intake.background.append(processes)
    alerts = Alerts(intake, on_attention, sessions)
    if not has_screen():
        from aep_tui.cli.tail import print_events

        chosen = inputs.config.filter(given["filter_text"])
        print_events(intake, chosen, inputs, utc=given["utc"], alerts=alerts)
        return
    setup = answering(inputs, intake, read_only=read_only, no_hooks=no_hooks)
    setup.alerts, setup.recorder, setup.memory = alerts, recorder, memory
    # A recording needs every event, and --reply-to every rival for a session's name.
    transcripts, others = inputs.to_index(feeds)
    if not transcripts or record or inputs.reply_to:
        show(setup, **given)
    from aep_tui.index.catalog import Catalog
    from aep_tui.index.recall import Recall

    with closing(Catalog(intake, transcripts, others)) as catalog:
        setup.recall = Recall(intake, catalog)
        processes.recall = setup.recall.read
        intake.background += [catalog, setup.recall]
        show(setup, **given)


def take_far_hooks(feeds: list[Feed], presence: Presence) -> Callable[[], bool]:
    """Have each SSH source take its machine's. Returns whether one of them is taking ours."""
    if not any(feed.is_apart for feed in feeds):
        return lambda: False
    from aep_tui.feeds.ssh.feed import Ssh

    servers = [feed for feed in feeds if isinstance(feed, Ssh)]
    for server in servers:
        server.presence = presence
    return lambda: any(server.takes_our_hooks for server in servers)


def answering(inputs: Inputs, intake: Intake, *, read_only: bool, no_hooks: bool) -> Setup:
    """A screen's setup, with its ways to answer."""
    presence = Presence(inputs.config.unattended_seconds)
    outbox = _READ_ONLY if read_only else Outbox(intake, inputs.way_back(intake))
    if not (read_only or no_hooks):
        intake.background.append(HookListener(presence, take_far_hooks(intake.feeds, presence)))
    return Setup(intake, inputs.config, outbox, presence=presence)


def parse_keep(limits: tuple[str, ...]) -> Keep:
    keep = Keep()
    for limit in limits:
        match = _KEEP.fullmatch(limit)
        if not match or not (number := int(re.sub("[_,]", "", match[1]))):
            raise UsageError(
                f"--keep takes a number of events (500k) or a size (4GiB), not {limit}."
            )
        if match[3]:
            keep.size = number * 1024 ** " kmg".index(match[3].lower())
        else:
            keep.events = number * 1000 ** " km".index((match[2] or " ").lower())
    return keep
