"""A comparison as one plain record, with its secrets masked."""

from aep_tui.masking import mask_text
from aep_tui.protocol.event import Record
from aep_tui.query.comparing.arguments import masked
from aep_tui.query.comparing.comparison import Comparison
from aep_tui.query.comparing.side import Side, Step


def report_of(comparison: Comparison) -> Record:
    differing = map(comparison.pairs.__getitem__, comparison.differences)
    return {
        "match": comparison.match,
        "doubts": comparison.doubts,
        "a": _side(comparison.a),
        "b": _side(comparison.b),
        "differences": [
            {"kind": relation.value, "a": a and _step(a), "b": b and _step(b)}
            for relation, a, b in differing
        ],
    }


def _side(side: Side) -> Record:
    spent = side.spending
    return {
        "session": side.row.session.name,
        "run": side.row.run,
        "calls": side.calls,
        "failures": side.failures,
        "seconds": side.seconds and round(side.seconds, 3),
        "tokens": {"input": spent.input, "cached": spent.cached, "output": spent.output},
        "cost": {currency: round(amount, 6) for currency, amount in spent.costs} or None,
        "cost_estimated": spent.is_estimate if spent.costs else None,
    }


def _step(step: Step) -> Record:
    return {
        "what": step.what.value,
        "session": step.row.session.name,
        "run": step.row.run,
        "tool": mask_text(step.tool)[0] or None,
        "args": masked(step.arguments),
        "state": step.state.value,
        "status": mask_text(step.status)[0] or None,
    }
