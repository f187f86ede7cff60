"""`aep-tui summary`"""

import asyncio
import json
from collections.abc import Iterator
from typing import Any

import click

from aep_tui.cli.inputs import Inputs
from aep_tui.cli.inputs.options import source_options
from aep_tui.errors import UserError
from aep_tui.feeds.intake import Intake
from aep_tui.model.reading.moment import Moment
from aep_tui.model.standing import Thresholds
from aep_tui.model.store import Store
from aep_tui.pacing import finish
from aep_tui.protocol.event import Record, host_of
from aep_tui.query.breakdown import BY, Breakdown
from aep_tui.query.states import States
from aep_tui.query.totals import Totals, report_of
from aep_tui.text import count, money, one_line

_LISTED = 50


@click.command()
@source_options
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@click.option("--strict", is_flag=True, help="List protocol faults, and fail if there are any.")
@click.option("--by", type=click.Choice(BY), help="Add a table of work, tokens and cost.")
@click.option("--utc", is_flag=True, help="Days are UTC's, not local.")
def summary(as_json: bool, strict: bool, by: str | None, utc: bool, **given: Any) -> None:
    """Read what is there now, and print totals and who is waiting."""
    inputs = Inputs(**given)
    intake = Intake(Store(), inputs.feeds())
    breakdown = Breakdown(utc=utc) if by else None
    report = _from_index(inputs, breakdown) if inputs.names_no_source and not strict else None
    report = report or _from_intake(intake, strict, breakdown)
    if by and breakdown:
        lines = [{by: tally.name or None} | tally.record() for tally in breakdown.table(by)]
        report |= {"by": lines, "total": breakdown.total.record()}
    click.echo(json.dumps(report) if as_json else "\n".join(_lines(report)))
    if by and breakdown and not as_json:
        click.echo("\n".join(["", *_table(by, breakdown)]))
    for notice in intake.notices:
        click.echo(f"aep-tui: {one_line(notice)}", err=True)
    if not report["events"]:
        intake.require_events()
    if report.get("faults"):
        raise UserError(f"The input has {count(len(report['faults']), 'fault')}.")


def _from_index(inputs: Inputs, breakdown: Breakdown | None = None) -> Record | None:
    """None if something is amiss. The intake can say what."""
    from aep_tui.index.history import History

    parts = finish((history := History(inputs.usual_places())).parts())
    report = report_of(part.totals for part in parts)
    is_whole = not history.errors and all(part.is_whole for part in parts)
    if not (is_whole and report["events"]):
        return None
    if breakdown:
        breakdown.take(brief for part in parts for brief in part.briefs)
    return report


def _from_intake(intake: Intake, strict: bool, breakdown: Breakdown | None = None) -> Record:
    asyncio.run(intake.run(follow=False))
    intake.require_sources()
    moment, sessions = Moment(intake.store), intake.store.sessions
    if strict or breakdown:
        moment.update(sessions)
    else:
        moment.update_for_totals()
    if breakdown:
        tops = [session for session in sessions if session not in moment.hierarchy.parents]
        finish(breakdown.compute(States(moment, None, Thresholds()), tops))
    if not strict:
        return report_of([Totals.of(moment)])
    from aep_tui.query.problems import Problems

    finish((problems := Problems(moment)).compute())
    faults = [f"{p.where}: {p.what}" for p in problems.found if p.is_fault]
    return report_of([Totals.of(moment)]) | {"faults": faults}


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


def _table(by: str, breakdown: Breakdown) -> Iterator[str]:
    from rich.cells import cell_len

    rows = [[by, "sessions", "runs", "calls", "failed", "input", "cached", "output", "cost"]]
    for tally in (*breakdown.table(by), breakdown.total):
        spent = tally.spending
        counts = tally.sessions, tally.runs, tally.calls, tally.failures
        figures = (f"{n or 0:,}" for n in (*counts, spent.input, spent.cached, spent.output))
        cost = "~" * spent.is_estimate + " + ".join(money(*cost) for cost in spent.at_least)
        rows.append([tally.name or "(unknown)", *figures, cost and cost + "+" * spent.is_partial])
    first, *others = (max(map(cell_len, column)) for column in zip(*rows, strict=True))
    for name, *cells in rows:
        padded = name + " " * (first - cell_len(name))
        yield "  ".join([padded, *map(str.rjust, cells, others)]).rstrip()
