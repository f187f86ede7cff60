"""Which keys the bottom line suggests, for what the person is doing."""

from aep_tui.control.cards import Cards
from aep_tui.text import one_line
from aep_tui.ui.stage import Stage
from aep_tui.ui.steering import Steering

Hints = list[tuple[str, str]]

_ALWAYS = [("help", "help"), ("quit", "quit")]


def suggest(stage: Stage, cards: Cards, steering: Steering | None) -> Hints:
    if cards.selected:
        return _answering(cards)
    hints = [("attention", "attention")] if cards.pending else []
    if stage.inspector.display:
        hints += [("back", "close"), ("raw", "raw"), ("copy", "copy"), ("cause", "cause")]
        return [*hints, ("effect", "effect"), ("next_failure", "next failure"), *_ALWAYS]
    if not stage.viewer.is_present:
        hints += [] if stage.app.setup.replay else [("freeze", "present")]
        hints += [("play", "pause" if stage.viewer.playhead.is_playing else "play")]
        hints += [("step", "step"), ("next_mark", "next mark"), ("faster", "faster")]
        return [*hints, ("go_to", "go to"), ("inspect", "inspect"), *_ALWAYS]
    if stage.view.id not in ("tree", "log"):
        return [
            *hints,
            ("inspect", "show in tree"),
            ("view", "next view"),
            ("back", "back"),
            *_ALWAYS,
        ]
    hints += [] if stage.view.is_following else [("bottom", "follow")]
    hints += [("search", "search"), ("filter", "filter"), ("next_failure", "next failure")]
    hints += [("inspect", "inspect"), ("view", "view")]
    hints += [(action, action) for action in steering.offers()] if steering else []
    return hints + _ALWAYS


def _answering(cards: Cards) -> Hints:
    draft, leave = cards.draft, [("leave", "back")]
    assert draft
    moving = [("next_request", "next"), ("dismiss", "dismiss"), ("locate", "show"), *leave]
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
    return [first, *([("words", "add words")] if draft.takes_words else []), *moving]
