"""`aep-tui respond`"""

import asyncio
import contextlib
import json
import sys

import click

from aep_tui.cli.inputs import Inputs
from aep_tui.cli.inputs.options import token_option
from aep_tui.cli.watch import take_far_hooks
from aep_tui.control.outbox import Attempt, Outbox, Phase
from aep_tui.control.rules import AnsweredElsewhere, Blocked
from aep_tui.errors import UsageError, UserError
from aep_tui.feeds.intake import FeedState, Intake
from aep_tui.feeds.listen.presence import Presence
from aep_tui.model.journal import NEVER
from aep_tui.model.session import Session
from aep_tui.model.store import Store
from aep_tui.protocol.event import Record

_STATUSES = {Phase.REFUSED: Blocked.status, Phase.SILENT: 4}
_FIRST_EVENT_SECONDS = 5
_HOOK_SECONDS = 3


@click.command()
@click.argument("source", type=click.Path(readable=False))
@click.argument("request_id")
@click.option("--option", metavar="ID", help="The id of an option.")
@click.option("--text", help="Words; - reads them from stdin, which keeps a secret out of sight.")
@click.option("--values", metavar="JSON", help="A form's values, by field id.")
@click.option("--session", metavar="NAME", help="Where two sessions have a request with this id.")
@click.option("--reply-to", metavar="PATH|URL|source", help="As when watching.")
@click.option("--again", is_flag=True, help="Answer even if an earlier answer is on its way.")
@token_option
def respond(
    source: str,
    request_id: str,
    option: str | None,
    text: str | None,
    values: str | None,
    session: str | None,
    reply_to: str | None,
    again: bool,
    token_file: str | None,
) -> None:
    """Answer one request from a script.

    Exits 0 when accepted, 2 on wrong usage, 3 when refused and 4 on silence.
    """
    given = {
        "option": option,
        "text": sys.stdin.read().removesuffix("\n") if text == "-" else text or None,
        "values": None if values is None else _values(values),
    }
    if not (answer := {key: value for key, value in given.items() if value is not None}):
        raise UsageError("Give --option, --text or --values.")
    inputs = Inputs((source,), token_file=token_file, reply_to=reply_to)
    feeds = inputs.feeds(replies=reply_to == "source")
    take_far_hooks(feeds, Presence())
    if len(feeds) > 1:
        raise UsageError(f"{source} is several sources: name the one that the request came by.")
    intake = Intake(Store(), feeds)
    outbox = Outbox(intake, inputs.way_back(intake))

    async def run() -> Attempt:
        reading = asyncio.create_task(intake.run(stay=True))
        try:
            await _catch_up(intake, reading)
            if feeds[0].is_apart:
                await _await_hook(intake, request_id)
            asker = _asker(intake.store, request_id, session)
            try:
                outbox.check(asker, request_id)
            except AnsweredElsewhere as earlier:
                if not again:
                    raise Blocked(f"{earlier} --again sends a second answer.") from None
                earlier.overrule()
            attempt = outbox.prepare(asker, request_id, answer)
            await outbox.deliver_answer(attempt, request_id)
            return attempt
        finally:
            reading.cancel()
            await asyncio.wait([reading])

    attempt = asyncio.run(run())
    if attempt.phase is not Phase.ACCEPTED:
        click.echo(f"aep-tui: {attempt.detail}", err=True)
        sys.exit(_STATUSES[attempt.phase])
    click.echo("accepted")


def _values(text: str) -> Record:
    try:
        values = json.loads(text)
    except (ValueError, RecursionError):
        values = None
    if not isinstance(values, dict):
        raise UsageError("--values takes a JSON object, such as '{\"replicas\": 3}'.")
    return values


async def _catch_up(intake: Intake, reading: "asyncio.Task[None]") -> None:
    (feed,) = intake.feeds
    loop = asyncio.get_running_loop()
    deadline = loop.time() + _FIRST_EVENT_SECONDS
    while not reading.done():
        if feed.state in (FeedState.FAILED, FeedState.RETRYING):
            intake.require_sources()
            raise UserError(f"Cannot read {feed.name}: {feed.detail}.")
        # A socket is live from the moment that it connects, before its backlog has begun.
        has_begun = intake.store.journal.end or loop.time() > deadline
        if feed.state is FeedState.ENDED or (feed.state is FeedState.LIVE and has_begun):
            return
        await asyncio.wait([reading], timeout=0.02)
    reading.result()


async def _await_hook(intake: Intake, request_id: str) -> None:
    """One that is already waiting takes a moment to find a new far end."""
    changed, store = asyncio.Event(), intake.store
    intake.on_change.append(changed.set)
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(_HOOK_SECONDS):
            while not any(request_id in session.requests for session in store.sessions):
                await changed.wait()
                changed.clear()


def _asker(store: Store, request_id: str, name: str | None) -> Session:
    askers = [
        session
        for session in store.sessions
        if name in (None, session.name)
        and (request := session.requests.get(request_id))
        and request.asked != NEVER
    ]
    if not askers:
        raise Blocked(f"There is no request {request_id} there.")
    if len(askers) > 1:
        raise Blocked(f"{len(askers)} sessions have a request {request_id}: choose with --session.")
    return askers[0]
