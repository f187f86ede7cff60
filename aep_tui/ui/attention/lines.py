"""The queue as a table: a line for each request, with enough on it that most need no opening."""

from collections.abc import Callable
from typing import NamedTuple

from rich.cells import cell_len

from aep_tui.control.cards import Cards
from aep_tui.model.reading.headline import main_argument
from aep_tui.model.session import Kind
from aep_tui.query.attention.queue import Ask, Pending, stands_in
from aep_tui.query.tree.caption import Captions
from aep_tui.text import age, one_line
from aep_tui.ui.attention import card
from aep_tui.ui.drawing import cells
from aep_tui.ui.drawing.canvas import Canvas
from aep_tui.ui.drawing.cells import Line

_KINDS = {"auth": "secret", "other": "asks"}
_AGE = 7


class _Words(NamedTuple):
    place: str
    title: str
    agent: str
    tool: str
    what: str


class Lines(Canvas):
    def __init__(self, cards: Cards, status: Callable[[Pending], Line]) -> None:
        """`status` says how a request's answer stands."""
        super().__init__(id="queue")
        self.beyond = ""
        """How many are out of sight, above and below."""
        self._cards = cards
        self._status = status
        self._top = self._cursor = 0
        self._selected: Ask | None = None
        self._widths = [0] * 4
        """They only widen while the queue lasts, so that nothing shifts as it scrolls."""

    def redraw(self, shown: Pending | None, captions: Captions, width: int, most: int) -> None:
        """Out of focus it lists only the others, since the card that is shown follows."""
        cards, selected = self._cards, self._cards.selected
        others = [card for card in cards.pending if not (shown and card.ask == shown.ask)]
        listed = cards.pending if selected and others else others
        self._scroll(len(listed), most)
        in_view = listed[self._top : self._top + most]
        hidden = ("↑", self._top), ("↓", len(listed) - self._top - len(in_view))
        self.beyond = " ".join(f"{arrow} {n:,}" for arrow, n in hidden if n and in_view)
        rows = [_words(pending, captions) for pending in in_view]
        widths, painted = self._fit(rows, width), []
        for pending, words in zip(in_view, rows, strict=True):
            is_here = pending.ask == self._selected
            line = [
                ("›" if is_here else " ", "waiting bold"),
                ("* " if pending.ask in cards.marks.asks else "  ", "accent bold"),
                *_line(pending, words, widths, self._status(pending), captions.now, width - 4),
            ]
            line = [(text, f"{role} @request:{pending.request.asked}") for text, role in line]
            painted.append((line, "cursor" if is_here else self.ground))
        self._show(painted)
        self.set_height(len(painted))

    def _scroll(self, size: int, most: int) -> None:
        """The selected request keeps its line while others come and go."""
        selected, place = self._cards.selected, self._cards.place
        if selected is None:
            self._selected, self._top = None, 0
            return
        top = place - self._cursor if selected.ask == self._selected else self._top
        margin = min(2, (most - 1) // 2)
        top = min(max(top, place + margin + 1 - most), place - margin)
        self._top = max(min(top, size - most), 0)
        self._selected, self._cursor = selected.ask, place - self._top

    def _fit(self, rows: list[_Words], width: int) -> list[int]:
        """The columns before the command, which is the last to give way."""
        self._widths = [
            max([widest, *(cell_len(words[column]) for words in rows)]) if rows else 0
            for column, widest in enumerate(self._widths)
        ]
        title, agent = width // 5 if width >= 110 else 0, 12 if width >= 90 else 0
        return list(
            map(min, self._widths, (min(width // 5, 24), title, agent, min(width // 8, 16)))
        )


def _line(
    pending: Pending, words: _Words, widths: list[int], status: Line, now: float, width: int
) -> Line:
    question, now = pending.question, pending.ask.session.clock(now)
    role = "dim" if pending.is_dead else "text"
    columns = zip(words, widths, (role, "dim", "dim", "dim"), strict=False)
    start = [(cells.left(text, size) + "  ", shade) for text, size, shade in columns if size]
    waited = "" if question.asked_at is None else age(now - question.asked_at)
    if pending.is_dead:
        status, waited = status or [(card.why_over(pending, now), "dim")], ""
    elif not (status or question.takes_commands):
        status = [("in its terminal" if width >= 70 else "terminal", "dim")]
    elif not status and question.expires_at and (remaining := question.expires_at - now) < 15:
        status = [(f"{age(remaining)} left", "failed")]
    end = [(" ", ""), *status]
    if width >= 70 or not status:
        end += [(cells.right(waited, _AGE if width >= 70 else len(waited)), "dim")]
    return cells.spread([*start, (words.what, role)], end, width)


def _words(pending: Pending, captions: Captions) -> _Words:
    moment, session, question = captions.moment, pending.ask.session, pending.question
    host = moment.prompts.host(session)
    title = moment.summary(host).title if host.kind is Kind.SESSION else ""
    name = card.short(session.name)
    project = captions.project(session)
    where = captions.whereabouts(session).removeprefix("in ").replace(" on ", "@")
    tool, what = _KINDS.get(question.kind, one_line(question.kind, 20)), ""
    if question.kind == "permission" or not question.prompt:
        if pending.call is not None:
            tool = one_line(moment.headline(pending.call).event.tool_name, 60)
            what = captions.about(pending.request).removeprefix(tool).strip()
        else:  # a hook's own word, since the call that it was placed on may be a guess
            tool = one_line(moment.headline(pending.request.asked).event.subject or "", 60)
            what = one_line(main_argument(question.context))
    return _Words(
        where if project else name,
        title or (name if project else ""),
        one_line(session.agent, 30),
        tool,
        " ".join((what or _asked(pending, captions)).split()),  # or padding could hide the rest
    )


def _asked(pending: Pending, captions: Captions) -> str:
    request, question = pending.request, pending.question
    if not stands_in(request, question):
        return one_line(question.prompt or "prompt withheld")
    if (call := request.call) and (told := call.requests):
        return captions.moment.headline(told[-1].asked).summary
    return one_line(main_argument(question.context)) or "waits for you"
