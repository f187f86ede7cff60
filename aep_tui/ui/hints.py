"""Which keys the bottom line suggests, for what the person is doing."""

from aep_tui.control.cards import Cards
from aep_tui.control.states import Aim
from aep_tui.text import one_line
from aep_tui.ui.attention.steering import Steering
from aep_tui.ui.panes import Panes
from aep_tui.ui.views.view import Hints

_ALWAYS = [("help", "help"), ("quit", "quit")]


def suggest(panes: Panes, cards: Cards, steering: Steering | None, *, is_replay: bool) -> Hints:
    if cards.selected:
        return _answering(cards)
    hints = [("attention", "attention")] if cards.pending else []
    if panes.inspector.display:
        hints += [("back", "close"), ("raw", "raw"), ("copy", "copy"), ("cause", "cause")]
        return [*hints, ("effect", "effect"), ("next_failure", "next failure"), *_ALWAYS]
    if not panes.viewer.is_present:
        hints += [] if is_replay else [("freeze", "present")]
        hints += [("play", "pause" if panes.viewer.playhead.is_playing else "play")]
        hints += [("step", "step"), ("next_mark", "next mark"), ("faster", "faster")]
        return [*hints, ("go_to", "go to"), ("inspect", "inspect"), *_ALWAYS]
    offers = steering.offers() if steering and panes.view.inspects else []
    return [*hints, *panes.view.hints, *((action, action) for action in offers), *_ALWAYS]


def _answering(cards: Cards) -> Hints:
    draft, leave = cards.draft, [("leave", "back")]
    assert draft
    moving = [("next_request", "next"), ("dismiss", "dismiss"), ("locate", "show"), *leave]
    if cards.marks.aim is Aim.MARKS:
        answer = "send", f"list {len(cards.marks.asks):,} marked"
        return [answer, ("mark_all", "all"), ("mark", "mark"), ("leave", "unmark")]
    if listing := cards.marks.listing:
        if draft.option:
            return [("send", f"sends {draft.option.label} ({len(listing.standing):,})"), *leave]
        return [("pick", "pick") if listing.is_whole else ("read_on", "read on"), *leave]
    if not cards.can_draft:
        return leave if draft.is_typing else moving
    if draft.field:
        words = [("words", "other")] if draft.takes_words and not draft.is_typing else []
        return [("send", "next field"), *words, ("previous_field", "previous"), *leave]
    if draft.option:
        first = ("send", f"sends {one_line(draft.option.label, 30)}")
    else:
        first = ("pick", "pick") if draft.question.options else ("send", "send")
    if draft.is_typing:
        return [first, *leave] if first[0] == "send" else [("leave", "then pick an option")]
    if len(cards.pending) > 1:
        moving.insert(1, ("mark", "mark"))
    return [first, *([("words", "add words")] if draft.takes_words else []), *moving]
