"""A request that closed with no answer, which must not read as a success."""

from aep_tui.model.reading.rows import Request
from aep_tui.model.state import State
from aep_tui.protocol.event import RESPOND, dig
from aep_tui.protocol.servers import LINK_LOST
from aep_tui.query.attention.decision import Verdict
from aep_tui.text import one_line


def unanswered(request: Request) -> Verdict | None:
    """None for any other, and for a hook's prompt, whose call tells what became of it."""
    if request.is_prompt or request.state is not State.DONE or request.answer:
        return None
    closed = dig(request.history.record(request.replies[1]), "data")
    if dig(closed, "resolution") != "dismissed":
        return None
    commands = map(request.history.headline, request.commands)
    sent, reason = [one for one in commands if one.event.type == RESPOND], dig(closed, "reason")
    if sent and reason in (LINK_LOST, "killed"):  # the viewer closed it, and its asker did not
        outcome = f"{one_line(sent[-1].summary.partition(':')[0], 30)} may have been applied"
        return Verdict(State.CUT_SHORT, outcome, sent[-1].event.agent, is_inferred=True)
    outcome = f"not answered: {one_line(str(reason), 30)}" if reason else "dismissed"
    return Verdict(State.CUT_SHORT, outcome, is_inferred=True)
