"""Which keys the bottom line suggests, for what the person is doing."""

from aep_tui.control.cards import Cards
from aep_tui.control.states import Aim
from aep_tui.text import one_line
from aep_tui.ui.attention.steering import Steering
from aep_tui.ui.panes import Panes
from aep_tui.ui.views.view import Hints

_ALWAYS = [("help", "help"), ("quit", "quit")]
_INSPECTING = [
    ("copy", "copy"),
    ("cause", "cause"),
    ("effect", "effect"),
    ("next_failure", "next failure"),
]
_REPLAYING = [
    ("step", "step"),
    ("next_mark", "next mark"),
    ("faster", "faster"),
    ("go_to", "go to"),
    ("inspect", "inspect"),
]


def suggest(panes: Panes, cards: Cards, steering: Steering | None, *, is_replay: bool) -> Hints:
    if cards.selected:
        hints = _answering(cards)
    else:
        waiting = [("attention", "attention")] if cards.pending else []
        hints = [*waiting, *_looking(panes, steering, is_replay=is_replay), *_ALWAYS]
    return [hint for hint in hints if panes.context.key_for(hint[0])]


def _looking(panes: Panes, steering: Steering | None, *, is_replay: bool) -> Hints:
    view = panes.view
    own = view.hints if view.action.keys else []  # those that `v` goes through share theirs
    if panes.inspector.display:
        further = [hint for hint in own if hint[0] not in ("inspect", "back")]
        return [("back", "close"), ("raw", "raw"), *(further or _INSPECTING)]
    if not panes.viewer.is_present:
        present = [] if is_replay else [("freeze", "present")]
        play = "play", "pause" if panes.viewer.playhead.is_playing else "play"
        return [*present, play, *(own or _REPLAYING)]
    offers = steering.offers() if steering and view.inspects else []
    found = [("results", "all matches")] if panes.viewer.search and view.inspects else []
    first, rest = view.hints[:1], view.hints[1:]
    reading = [("conversation", "conversation")] if view is panes.tree_view and view.row else []
    sending = [(action, action) for action in offers]
    instructing = sending[: "instruct" in offers]  # early, or a narrow screen would never show it
    return [*found, *first, *reading, *instructing, *rest, *sending[len(instructing) :]]


def _answering(cards: Cards) -> Hints:
    draft, leave = cards.draft, [("leave", "back")]
    assert draft
    moving = [("next_request", "next"), ("dismiss", "dismiss"), ("locate", "show"), *leave]
    if cards.marks.aim is Aim.MARKS:
        return [("send", "list them"), ("mark_all", "all"), ("mark", "mark"), ("leave", "unmark")]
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
