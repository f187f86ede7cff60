"""`aep-tui summary`"""

import asyncio
import json
import time
from collections.abc import Iterator
from typing import Any

import click

from aep_tui.cli.inputs import Inputs, source_options
from aep_tui.errors import UserError
from aep_tui.feeds.intake import Intake
from aep_tui.model.evicted import TALLIES
from aep_tui.model.reading.moment import Moment
from aep_tui.model.store import Store
from aep_tui.model.usage import Usage
from aep_tui.pacing import finish
from aep_tui.protocol.event import Record, host_of
from aep_tui.query.attention.queue import Queue
from aep_tui.query.problems import Problems
from aep_tui.text import count, money, one_line

_LISTED = 50


@click.command()
@source_options
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@click.option("--strict", is_flag=True, help="List protocol faults, and fail if there are any.")
def summary(as_json: bool, strict: bool, **given: Any) -> None:
    """Read what is there now, and print totals and who is waiting."""
    intake = Intake(Store(), Inputs(**given).feeds())
    asyncio.run(intake.run(follow=False))
    intake.require_sources()
    moment = Moment(intake.store)
    if strict:
        moment.update(intake.store.sessions)
    else:
        moment.update_for_totals()
    report = summarize(moment)
    if strict:
        finish((problems := Problems(moment)).compute())
        report["faults"] = [f"{p.where}: {p.what}" for p in problems.found if p.is_fault]
    click.echo(json.dumps(report) if as_json else "\n".join(_lines(report)))
    for notice in intake.notices:
        click.echo(f"aep-tui: {one_line(notice)}", err=True)
    intake.require_events()
    if report.get("faults"):
        raise UserError(f"The input has {count(len(report['faults']), 'fault')}.")


def summarize(moment: Moment) -> Record:
    store, totals = moment.store, moment.totals()
    report: Record = {
        "events": store.journal.end,
        "duplicates": store.duplicates,
        "skipped": store.skipped.count,
        "sessions": totals["sessions"],
    }
    for tally in TALLIES:
        group, state = tally.split(".")
        report.setdefault(group, {})[state] = totals[tally]
    usage = Usage.total(moment.summary(session).usage for session in store.sessions)
    report["tokens"] = {"input": usage.input_tokens or 0, "output": usage.output_tokens or 0}
    report["cost"] = {currency: round(amount, 6) for currency, amount in usage.costs}
    report["waiting"] = sorted(
        (
            {
                "id": pending.ask.id,
                "source": pending.ask.session.source,
                "agent": pending.ask.session.agent,
                "session": pending.ask.session.name,
                "time": moment.headline(pending.request.asked).event.time,
                "kind": pending.question.kind,
                "prompt": pending.question.prompt,
                "options": [option.id for option in pending.question.options],
                "over": pending.is_dead,
            }
            for pending in Queue(moment).pending(time.time())
        ),
        key=lambda request: (request["time"], request["source"], request["id"]),
    )
    return report


def _lines(report: Record) -> Iterator[str]:
    def tallies(group: str) -> str:
        return ", ".join(f"{number:,} {state}" for state, number in report[group].items())

    passed_over = f"{count(report['duplicates'], 'duplicate')}, {report['skipped']:,} skipped"
    events, sessions = (count(report[f"{noun}s"], noun) for noun in ("event", "session"))
    yield f"{events} in {sessions} ({passed_over})"
    for group in ("runs", "tools", "attention"):
        yield f"{group:<10} {tallies(group)}"
    if any(report["tokens"].values()):
        yield f"{'tokens':<10} {tallies('tokens')}"
    if report["cost"]:
        yield f"{'cost':<10} " + " + ".join(money(*cost) for cost in report["cost"].items())
    yield "\nWaiting:" if report["waiting"] else "\nNobody is waiting."
    for request in report["waiting"]:
        who = one_line(f"{request['agent']} on {host_of(request['source'])}, {request['session']}")
        over = " (expired, or its run or session has ended)" if request["over"] else ""
        options = f" [{'/'.join(request['options'])}]" if request["options"] else ""
        asked = f"{request['kind']}: {request['prompt'] or '(withheld)'}"
        yield f"  {one_line(request['id'])}  {who}{over}"
        yield f"    {one_line(asked)}{one_line(options)}"
    if faults := report.get("faults"):
        yield from ("\nFaults:", *(f"  {fault}" for fault in faults[:_LISTED]))
        yield from [f"  and {len(faults) - _LISTED:,} more"] if len(faults) > _LISTED else []
