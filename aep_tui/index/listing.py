"""A history put into a store all at once, for a command that looks and exits."""

from aep_tui.feeds.intake import Intake
from aep_tui.index.history import History
from aep_tui.index.part import Part
from aep_tui.model.brief import Brief
from aep_tui.model.session import Session
from aep_tui.model.signs import Sign
from aep_tui.pacing import finish


def list_parts(intake: Intake, history: History, parts: list[Part], *, with_calls: bool) -> None:
    """By their briefs, where those will do. `with_calls` reads an agent that is blocked, too."""
    store, errors = intake.store, dict(history.errors)
    for part in parts:
        briefs = [brief for top in part.briefs for brief in top.family()]
        if part.is_whole and not any(_must_be_read(intake, b, with_calls) for b in briefs):
            store.listed.update(((b.source, b.name), Session.listed(b)) for b in briefs)
            continue
        for stamp in part.stamps:
            try:
                history.read_into(store, stamp, intake.shared)
            except OSError as error:
                errors[history.files[stamp].path] = error
    finish(store.settle())
    for path, why in errors.items():
        if not isinstance(why, FileNotFoundError):
            intake.notice(f"Cannot read {path}: {why.strerror}.")


def _must_be_read(intake: Intake, brief: Brief, with_calls: bool) -> bool:
    """A log may speak of the session. And only events tell which subagents a process speaks for."""
    if brief.name in intake.store.by_name:
        return True
    if (known := intake.signs.processes.get((brief.source, brief.name))) is None:
        return False
    is_helped = any(one.work.is_open for one in brief.family() if one is not brief)
    return is_helped or (with_calls and known.sign is Sign.BLOCKED)
