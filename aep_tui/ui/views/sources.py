"""A table of the sources, the notices so far, and all that is known of the selected source."""

import time
from collections import Counter
from dataclasses import dataclass

from textual import events
from textual.message import Message

from aep_tui.errors import UserError
from aep_tui.feeds.intake import Feed, FeedState
from aep_tui.model.reading.rows import Row
from aep_tui.text import age, clock, compact, count, duration, one_line
from aep_tui.ui.drawing import cells
from aep_tui.ui.drawing.canvas import Painted
from aep_tui.ui.drawing.cells import FEED_MARKS, Line
from aep_tui.ui.views.view import Context, Hints, View, register

_LABEL_WIDTH = 20
_DETAIL_LINES, _TABLE_LINES = 5, 4
_DETAIL_LETTERS = 2000
_DAY = 86400


@register("sources", key="i", help="Sources and their state", order=60)
class SourcesView(View):
    reads_everything = False

    @dataclass
    class Retry(Message):
        feed: Feed

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._order = list(range(len(context.feeds)))  # by place, as a retry can replace a feed
        self._notices: list[Line] = []
        self._detail: list[Line] = []
        self._label_width = 0

    def on_mount(self) -> None:
        # Its clocks run even when nothing arrives.
        self.set_interval(1, lambda: self.display and self.post_message(self.Changed()))

    @property
    def line_count(self) -> int:
        return self._scrolling + self._pinned

    @property
    def page(self) -> int:
        return max(self.size.height - self._pinned, 1)

    @property
    def status(self) -> str:
        states = Counter(feed.state for feed in self._feeds)
        return " · ".join(f"{n} {state}" for state, n in states.items() if len(self._feeds) > 1)

    @property
    def hints(self) -> Hints:
        is_down = (feed := self._selected) and feed.state.is_down
        return [*([("retry", "retry now")] if is_down else []), ("back", "back")]

    def enter(self, row: Row | None) -> None:
        """Those that are down come first. No row moves while the person is looking."""
        feeds = self.context.feeds
        self._order = sorted(range(len(feeds)), key=lambda place: not feeds[place].state.is_down)
        self.cursor = self.top = 0

    def action_retry(self) -> None:
        if not ((feed := self._selected) and feed.state.is_down):
            raise UserError("Select a source that is down, to try it again.")
        self.post_message(self.Retry(feed))

    def action_inspect(self) -> None:
        """Its detail shows already."""

    def move(self, number: int, *, centre: bool = False) -> None:
        super().move(min(number, self._scrolling - 1), centre=centre)

    def on_click(self, event: events.Click) -> None:
        event.prevent_default()  # the headings take the first line
        if 0 < event.y <= min(self.page, self._scrolling):
            self.move(self.top + event.y - 1)
            self.post_message(self.Changed())

    def redraw(self) -> None:
        width, feed = self.size.width - 4, self._selected
        notices: list[Line] = [[(one_line(notice), "text")] for notice in self.context.notices]
        notices[:0] = [[], [("Notices", "heading")]] if notices else []
        self._notices = _indented(notices, width)
        self._detail = _indented(self._about(feed, time.time()), width) if feed else []
        widest = max((cells.width_of([(one_line(f.label), "")]) for f in self._feeds), default=0)
        self._label_width = min(max(widest, len("source")), _LABEL_WIDTH, max(width // 5, 6))
        super().redraw()

    def paint_lines(self, numbers: range, width: int) -> list[Painted]:
        shown = range(self.top, min(self.top + self.page, self._scrolling))
        names = self._columns("source", "state", "for", "rate", "lag", "events")
        headings = [("    " + "".join(names) + "last error", "dim")]
        detail = [[], [("─" * width, "faint")], *([(" ", ""), *line] for line in self._detail)]
        return [
            (headings, self.ground),
            *(self._painted_line(number, width) for number in shown),
            *((line, self.ground) for line in (detail[: self._pinned - 1] if self._detail else ())),
        ]

    def paint_line(self, number: int, width: int) -> Line:
        if number >= len(self._feeds):
            return self._notices[number - len(self._feeds)]
        feed, now = self._feeds[number], time.time()
        meter, is_down, (mark, role) = feed.meter, feed.state.is_down, FEED_MARKS[feed.state]
        rate, lag = meter.rate(now), None if is_down else meter.lag(now)
        texts = self._columns(
            one_line(feed.label),
            feed.state,
            age(now - _since(feed)),
            f"{rate:.1f}/s" if 0 < rate < 9.95 else f"{compact(rate)}/s" if rate else "",
            "" if lag is None else duration(round(lag, 1)),
            compact(meter.events),
        )
        roles = "text", role, "dim", "text", "waiting" if lag and lag >= 1 else "dim", "dim"
        error = one_line(feed.backoff.error), "failed" if is_down else "faint"
        return cells.fit([(f" {mark} ", role), *zip(texts, roles, strict=True), error], width)

    @property
    def _feeds(self) -> list[Feed]:
        return [self.context.feeds[place] for place in self._order]

    @property
    def _selected(self) -> Feed | None:
        return self._feeds[self.cursor] if self.cursor < len(self._feeds) else None

    @property
    def _scrolling(self) -> int:
        return len(self._feeds) + len(self._notices)

    @property
    def _pinned(self) -> int:
        """The headings, and the detail under its rule. Most details fit the same room."""
        room = self.size.height - min(self._scrolling, _TABLE_LINES)
        return max(min(3 + max(len(self._detail), _DETAIL_LINES), room), 1)

    def _columns(self, label: str, state: str, *figures: str) -> list[str]:
        start = [cells.left(label, self._label_width) + "  ", cells.left(state, 10)]
        return [*start, *(cells.right(figure, 6) + "  " for figure in figures)]

    def _about(self, feed: Feed, now: float) -> list[Line]:
        meter, backoff, is_down = feed.meter, feed.backoff, feed.state.is_down
        since = f"{'Down' if is_down else feed.state.title()} since {self._when(_since(feed), now)}"
        said = [(f": {one_line(feed.detail, _DETAIL_LETTERS)}", "text")] if feed.detail else []
        lines = [[(one_line(feed.name), "bold")], [(since, FEED_MARKS[feed.state][1]), *said]]
        if is_down:
            lines.append([(self._advice(feed, now), "text")])
        elif backoff.error:
            error = one_line(backoff.error, _DETAIL_LETTERS)
            lines.append([(f"Last error, at {self._when(backoff.error_at, now)}: {error}", "dim")])
        news = f", the last {age(now - meter.heard)} ago" if meter.heard else ""
        if meter.age is not None:
            side = "before" if meter.age >= 0 else "after"
            news += f", dated {duration(abs(meter.age))} {side} it came"
        return [*lines, [(f"{count(meter.events, 'event')}{news}.", "dim")]]

    def _advice(self, feed: Feed, now: float) -> str:
        key = self.context.key_for("retry") or "Retry, in the palette,"
        if feed.state is FeedState.FAILED:
            return f"It will not try again by itself. Once that is mended, {key} does."
        if feed.backoff.due is None:
            return "Trying again now…"
        return f"It tries again in {age(feed.backoff.due - now + 1)}. {key} tries now."

    def _when(self, moment: float, now: float) -> str:
        return clock(moment, utc=self.viewer.utc, date=now - moment > _DAY).partition(".")[0]


def _since(feed: Feed) -> float:
    return feed.backoff.down_since or feed.since


def _indented(lines: list[Line], width: int) -> list[Line]:
    return [[(" ", ""), *part] for line in lines for part in cells.wrap(line, width)]
