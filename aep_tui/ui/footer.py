"""The bottom line: hints and the state of each source, or a prompt."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from textual import events

from aep_tui.control.sight import Sight
from aep_tui.editor import Editor
from aep_tui.errors import UserError
from aep_tui.feeds.intake import Feed, FeedState
from aep_tui.text import one_line
from aep_tui.ui.drawing import cells
from aep_tui.ui.drawing.canvas import Canvas
from aep_tui.ui.drawing.cells import FEED_MARKS, Line
from aep_tui.ui.keymap import Keymap, spelled
from aep_tui.ui.setup import Setup
from aep_tui.ui.views.view import Hints

_NAMED_FEEDS = 3


@dataclass
class Prompt:
    label: str
    editor: Editor
    accept: Callable[[str], None]
    """Raises UserError to keep the prompt open."""
    hint: str
    other: tuple[str, str, Callable[[], None]] | None
    """Another way out than Enter: the action whose key it has, a word for it, and what it does."""
    first_key: events.Key | None = None


class Choice(NamedTuple):
    key: str
    word: str
    take: Callable[[], None]


class Footer(Canvas):
    def __init__(self, setup: Setup, keymap: Keymap) -> None:
        super().__init__(id="footer", ground="panel")
        self.message = ""
        """Shown until the next key."""
        self._setup = setup
        self._keymap = keymap
        self._prompt: Prompt | None = None
        self._question: tuple[str, Callable[[], None], bool] | None = None
        self._menu: tuple[str, tuple[Choice, ...]] | None = None
        self._sight = Sight(self.app.receipt)

    @property
    def is_asking(self) -> bool:
        return bool(self._prompt or self._question or self._menu)

    def say(self, message: str) -> None:
        self.message = message
        self.post_message(self.Changed())

    def ask(
        self,
        label: str,
        accept: Callable[[str], None],
        text: str = "",
        hint: str = "",
        other: tuple[str, str, Callable[[], None]] | None = None,
    ) -> Prompt:
        self._prompt = Prompt(label, Editor(text), accept, hint, other)
        return self._prompt

    def confirm(self, question: str, agreed: Callable[[], None], *, sends: bool = True) -> None:
        """One that sends nothing gives way to a key that is no reply, which then does its job."""
        self._question = question, agreed, sends

    def choose(self, label: str, *choices: Choice) -> None:
        """Enter takes the first, and a key that is no choice's takes none."""
        self._menu = label, choices

    def painted(self) -> None:
        if self.is_rendered:
            self._sight.paint(self._question)

    def type_key(self, event: events.Key, *, is_alone: bool) -> bool:
        if self._prompt:
            self._prompt.first_key = self._prompt.first_key or event
        if question := self._question:
            self._question = None
            if event.key == "y" and is_alone and self._sight.had_seen(question, event.time):
                question[1]()
            elif question[2]:
                self.message = "Nothing was sent."
            else:
                self.message = "Nothing was saved."
                return event.key in ("y", "n", "enter", "escape")
        elif menu := self._menu:
            self._menu, takes = None, {choice.key: choice.take for choice in menu[1]}
            if take := menu[1][0].take if event.key == "enter" else takes.get(event.key.lower()):
                take()
        elif (prompt := self._prompt) is None:
            return False
        elif event.key in ("escape", "ctrl+c"):
            self._prompt = None
        elif event.key == "enter":
            try:
                prompt.accept(prompt.editor.text)
                self._prompt = None
            except UserError as error:
                self.message = str(error)
        elif prompt.other and not event.is_printable and self._is_key_of(prompt.other[0], event):
            self._prompt = None
            prompt.other[2]()
        else:
            prompt.editor.press(event.key, event.character)
        return True

    def type_text(self, event: events.Paste) -> bool:
        if self._prompt:
            self._prompt.editor.insert(" ".join(event.text.splitlines()))
        return self._prompt is not None

    def redraw(self, hints: Hints) -> None:
        width, lines = self.app.size.width, []
        if self._question:
            lines = list(
                cells.wrap([(f" {self._question[0]} ", "waiting bold"), ("y/n", "key")], width)
            )
        elif menu := self._menu:
            line = [(f" {menu[0]} ", "text")]
            for place, (key, word, _) in enumerate([*menu[1], ("Esc", "cancel", None)]):
                line += [(f" {key if place else f'Enter/{key}'}", "key"), (f" {word} ", "dim")]
            lines = list(cells.wrap(line, width))
        elif prompt := self._prompt:
            line = [(f" {prompt.label}", "key"), *cells.typed(prompt.editor)]
            hint = [] if prompt.editor.text else [(f" {prompt.hint}", "dim")]
            lines = (
                [*cells.wrap([(f" {one_line(self.message)}", "failed")], width)]
                if self.message
                else []
            )
            lines += [*cells.wrap(line, width)][-3:] if prompt.editor.text else [line + hint]
            if other := prompt.other:
                lines[:0] = [[(f" {self._keymap.key_for(other[0])} ", "key"), (other[1], "dim")]]
        else:
            feeds = self._feeds() if width >= 50 else []
            room = width - cells.width_of(feeds)
            start = (
                [(f" {one_line(self.message)}", "text")]
                if self.message
                else self._hints(hints, room)
            )
            lines = (
                [cells.spread(start, feeds, width)]
                if cells.width_of(start) <= room
                else [*cells.wrap(start, width)]
            )
        self.show(lines)
        self.set_height(len(lines))

    def _is_key_of(self, action: str, event: events.Key) -> bool:
        return spelled(event.key) in self._keymap.keys_of([action])

    def _hints(self, hints: Hints, room: int) -> Line:
        parts = [
            [
                (f" {self._keymap.key_for(action)}", f"key @do:{action}"),
                (f" {word} ", f"dim @do:{action}"),
            ]
            for action, word in hints
            if action in self._keymap.actions
        ]
        while len(parts) > 1 and sum(map(cells.width_of, parts)) > room:
            del parts[-3 if len(parts) > 3 else -1]  # help and quit are the last to go
        return cells.fit([piece for part in parts for piece in part], room)

    def _feeds(self) -> Line:
        feeds, recorder = self._setup.intake.feeds, self._setup.recorder
        named = _lamps(feeds, self.app.size.width // 4)
        line: Line = []
        if recorder:
            line = [("  NOT RECORDING", "failed bold") if recorder.failure else ("  REC", "failed")]
        for name, state in named:
            mark, role = FEED_MARKS[state]
            words = f" {state}" if role == "failed" else ""
            line += [(f"  {name} ", "dim @do:sources"), (mark + words, f"{role} @do:sources")]
        return [*line, (" ", "")]


def _lamps(feeds: Sequence[Feed], room: int) -> list[tuple[str, FeedState]]:
    """Those that are down come first, and are the last to give up their names for a number."""
    feeds = sorted(feeds, key=lambda feed: not feed.state.is_down)
    named = [(cells.cut(one_line(feed.label), 18), feed.state) for feed in feeds]
    if len(named) <= _NAMED_FEEDS and sum(len(name) for name, _ in named) <= room:
        return named
    counts = Counter(state for _, state in named)
    down = [lamp for lamp in named if lamp[1].is_down]
    if len(down) > 2 or sum(len(name) for name, _ in down) > room // 2:
        down = []
    return [*down, *((str(n), s) for s, n in counts.items() if not (down and s.is_down))]
