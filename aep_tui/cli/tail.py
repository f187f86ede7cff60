"""`aep-tui tail`"""

import asyncio
import os
import signal
import sys
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

import click

from aep_tui.cli.inputs import Inputs
from aep_tui.cli.inputs.options import filter_option, source_options
from aep_tui.control.alerts import Alerts
from aep_tui.errors import discard_output, give_up_writing
from aep_tui.feeds.intake import Delivery, FeedState, Intake
from aep_tui.feeds.processes.feed import Processes
from aep_tui.model.eviction import Keep
from aep_tui.model.reading.headline import summary_of
from aep_tui.model.store import Store
from aep_tui.protocol.event import Event, parse_time
from aep_tui.protocol.reader import Batch
from aep_tui.query.finding.filter import Filter
from aep_tui.text import clock, one_line, safe_json, valid_json


@click.command()
@source_options
@filter_option
@click.option("--json", "as_json", is_flag=True, help="Print each event as it was sent.")
@click.option("--no-follow", is_flag=True, help="Stop at the end of what is there now.")
@click.option("--utc", is_flag=True, help="Show times in UTC.")
def tail(filter_text: str, as_json: bool, no_follow: bool, utc: bool, **given: Any) -> None:
    """Print one plain line for each event, without duplicates."""
    inputs = Inputs(**given)
    chosen = inputs.config.filter(filter_text)
    intake = Intake(Store(pairs_calls=_asks_state(chosen)), inputs.feeds(), Keep())
    print_events(intake, chosen, inputs, as_json=as_json, follow=not no_follow, utc=utc)


def print_events(intake: Intake, chosen: Filter | None, inputs: Inputs, **how: Any) -> None:
    """And fail if a source has, or if what was read held no events."""
    if print_each(intake, chosen, inputs, **how):
        if any(feed.state is FeedState.FAILED for feed in intake.feeds):
            sys.exit(1)  # why has been said
        if intake.store.skipped.count:
            intake.require_events()


def print_each(
    intake: Intake,
    chosen: Filter | None,
    inputs: Inputs,
    *,
    as_json: bool = False,
    follow: bool = True,
    utc: bool = False,
    alerts: Alerts | None = None,
) -> bool:
    """False if nobody read to the end."""
    # For a pipe, the very bytes; for a terminal, the same JSON with nothing unescaped.
    to_json = safe_json if os.isatty(1) else valid_json

    def spelled(line: bytes, event: Event) -> bytes:
        try:
            if chosen and not chosen.admits_alone(line):
                return b""
            return (to_json(line) if as_json else _plain(line, event, utc)) + b"\n"
        except Exception as error:
            intake.mishap("an event", error)
            return b""

    def write(fresh: Batch) -> None:
        write_out(b"".join(map(spelled, fresh.lines, fresh.events)))

    async def run() -> None:
        telling = alerts and asyncio.create_task(alerts.run(lambda sentence: None))
        if chosen and chosen.of_sessions:
            await _run_by_session(intake, chosen, inputs, write, follow)
        else:
            intake.on_delivery.append(lambda delivery: write(delivery.fresh))
            await intake.run(follow=follow)
        if alerts and telling:
            await alerts.finish()
            telling.cancel()

    intake.on_notice.append(lambda notice: click.echo(f"aep-tui: {one_line(notice)}", err=True))
    intake.on_change.append(partial(_report_outages, intake, set()))
    intake.on_change.append(partial(_report_faults, intake, set()))
    try:
        asyncio.run(run())
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    except BrokenPipeError:  # as when piped to `head`
        discard_output()
        return False
    return True


def write_out(text: bytes) -> None:
    try:
        sys.stdout.buffer.write(text)
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        raise
    except OSError as error:
        raise give_up_writing(error) from None


def _asks_state(chosen: Filter | None) -> bool:
    return chosen is not None and any(key == "state" for key, *_ in chosen.of_sessions)


async def _run_by_session(
    intake: Intake, chosen: Filter, inputs: Inputs, write: Callable[[Batch], None], follow: bool
) -> None:
    """A backlog is held back until it is all in, since only then is it known how it turned out."""
    from aep_tui.query.sieve import Sieve

    sieve = Sieve(intake.store, intake.signs, inputs.config.thresholds, chosen)
    processes = inputs.processes() if _asks_state(chosen) else Processes([])

    def flush() -> None:
        processes.look(intake.signs)
        for batch in sieve.sift():
            write(batch)

    def flush_before_eviction(delivery: Delivery) -> None:
        if intake.keep and intake.keep.exceeded_by(intake.store.journal):
            flush()

    changed = asyncio.Event()
    intake.on_delivery.append(flush_before_eviction)
    intake.on_change.append(changed.set)
    running = asyncio.create_task(intake.run(follow=follow))
    running.add_done_callback(lambda _: changed.set())
    while follow and await changed.wait() and not running.done():
        changed.clear()
        if not intake.loading:
            flush()
    await running
    flush()


def _report_faults(intake: Intake, reported: set[str]) -> None:
    """There is no list of problems here to find them in."""
    for fault, where in intake.store.skipped.faults.items():
        if fault not in reported:
            reported.add(fault)
            intake.notice(f"{where}: passed over after {fault}.")


def _report_outages(intake: Intake, reported: set[str]) -> None:
    for feed in intake.feeds:
        if feed.state is FeedState.RETRYING and feed.name not in reported:
            reported.add(feed.name)
            intake.notice(f"{feed.name}: {feed.detail}; trying again.")
        elif feed.state is FeedState.LIVE:
            reported.discard(feed.name)


def _plain(line: bytes, event: Event, utc: bool) -> bytes:
    tool = event.tool_name if event.type.startswith("tool.") else ""
    names = one_line(f"{event.agent} {event.session or '-'} {event.run or '-'} {event.type} {tool}")
    return f"{_when(event.time, utc)} {names.rstrip()} {summary_of(line, event)}".rstrip().encode()


def _when(time: str, utc: bool) -> str:
    """A busy stream has many events in a second, so each second is worked out once."""
    milliseconds, zone = time[20:23], time[23:].lstrip("0123456789")
    is_usual = zone and time.isascii() and milliseconds.isdigit()
    if is_usual and (around := _around(time[:20], zone, utc)):
        return milliseconds.join(around)
    return clock(parse_time(time), utc=utc, date=True)


@lru_cache(64)
def _around(second: str, zone: str, utc: bool) -> tuple[str, str] | None:
    """What goes before and after the milliseconds, if `second` ends where they begin."""
    if not second.endswith(".") or (seconds := parse_time(f"{second}000{zone}")) is None:
        return None
    text = clock(seconds, utc=utc, date=True)
    return text[:20], text[23:]
