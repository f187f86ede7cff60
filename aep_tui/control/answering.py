"""A person answering: which request is selected, and whether a key may touch it or send it.

`states` is the table that this follows.
"""

from collections.abc import Callable
from typing import NamedTuple

from aep_tui.control.cards import Cards
from aep_tui.control.draft import Draft
from aep_tui.control.keystrokes import BURST_SECONDS, PAUSE_SECONDS, Keystrokes
from aep_tui.control.marks import Listing
from aep_tui.control.sight import Sight, Surprise
from aep_tui.control.states import TRANSITIONS, Aim, Input, Mode
from aep_tui.errors import UserError
from aep_tui.model.reading.rows import Row
from aep_tui.protocol.event import Record
from aep_tui.query.attention.queue import Ask, Pending

_TOO_EARLY = "This request has only just appeared: read it, then answer."
_SHIFTED = "The queue has only just changed: look again, then answer."
_PASTED = "That looked like pasted text, so nothing was sent."
_PROSE = "That looked like typing meant for somewhere else, so it was ignored."
_HELD = "Press it once more to send: it may have been held down."
_IN_ONE_PIECE = "Those keys came all at once: check the answer, then press Enter again."
_KEYS_LOST = (
    "Some keys were ignored, or taken as commands: check the answer, then press Enter again."
)
_MARKED = "Some are marked: list them to answer them together, or unmark them to answer this one."
_UNREAD = "Read on to the end of the list first."
_RULE_UNSEEN = "Nothing was sent: pick it again, and read the whole rule before Enter."
_NO_WORDS = "Words cannot go with an answer for many."


class _Decision(NamedTuple):
    about: Ask | Listing
    answer: Record
    is_repeat: bool
    """Whether its Enter could be the first repeat of one that is held down."""


class Answering:
    def __init__(
        self,
        cards: Cards,
        keys: Keystrokes,
        sight: Sight,
        later: Callable[[float, Callable[[], None]], None],
    ) -> None:
        """`later` calls back after that many seconds, and after any key that has come by then."""
        self.cards = cards
        self.sight = sight
        self.mode = Mode.AWAY
        self.message = ""
        self.report = ""
        """What came of the last answer for many, until the screen has said it."""
        self._keys = keys
        self._later = later
        self._decision: _Decision | None = None
        self._shown: Ask | None = None
        """As of the last refresh."""
        self._doubt = ""
        self._pause = 0.0
        """How long the keys must stop before they count again."""
        self._wary_until = 0.0
        self._has_just_opened = False
        self._is_enter_spent = False
        """Whether the latest Enters began on an earlier card."""

    def refresh(self, near: Row | None, *, is_starting: bool) -> None:
        """Take in what has happened. `near` is the row that the person has put the cursor on."""
        surprises = self.cards.refresh(near, is_starting=is_starting)
        for kind in surprises:
            self.sight.surprise(kind)
        before, self._shown = self._shown, card.ask if (card := self.cards.shown) else None
        if Surprise.CARD in surprises:
            self._startle(_TOO_EARLY)
        elif before and self._shown not in (before, None) and self._has_missed(Surprise.ORDER):
            self._startle(_SHIFTED)

    def takes(self, character: str | None, *, is_own: bool) -> bool:
        """Look at the latest key before it can be a command, and say whether that used it up.

        `is_own` says that it has a meaning while a card is open.
        """
        keys, has_just_opened, self._has_just_opened = self._keys, self._has_just_opened, False
        if self._decision and keys.burst == 1 and not (self._decision.is_repeat and keys.repeats):
            self._settle(self._decision)
        if self._decision:
            self._distrust(_HELD if keys.repeats else _PASTED, BURST_SECONDS)
        self._relax(keys.time)
        self._is_enter_spent &= bool(keys.repeats)
        draft = self.cards.draft
        is_choosing = self.mode is Mode.READY and keys.is_printable
        is_choosing = is_choosing and (self.cards.can_draft or self.cards.marks.aim is Aim.MARKS)
        if is_choosing and draft and keys.burst > 1 and (has_just_opened or not draft.is_typing):
            self._distrust(_PASTED, BURST_SECONDS)
        if self.mode in (Mode.WARY, Mode.MISSED) and (keys.is_printable or keys.key == "enter"):
            self._absorb()
            return True
        if is_choosing and draft and not draft.is_typing:
            is_idle_space = character == " " and draft.field is None
            if is_idle_space or not is_own:
                self._distrust(_PROSE, PAUSE_SECONDS)
        return bool(draft and draft.is_typing and self._type(draft, character))

    def do(self, action: str) -> None:
        """Carry out one of the actions of answering, by its name."""
        step = -1 if action.startswith("previous_") else 1
        cards, aim = self.cards, self.cards.marks.aim
        match action:
            case "leave" if aim is not Aim.CARD:
                if aim is Aim.MARKS:
                    cards.marks.put(())
                self.select(cards.selected)
            case "words" if aim is not Aim.CARD:
                self._distrust(_NO_WORDS, PAUSE_SECONDS)
            case "next_request" | "previous_request" | "mark" | "mark_all" | "dismiss" if (
                aim is Aim.LIST
            ):
                pass
            case "mark" | "mark_all":
                self._mark(is_all=action == "mark_all")
            case "send" if aim is Aim.MARKS:
                self.select(cards.selected)
                cards.marks.list_among(cards.pending)
            case "next_request" | "previous_request":
                self._step(step)
            case "leave":
                self.select(None)
            case "dismiss":
                self.cards.dismiss()
                self.select(None)
            case "words" if self.cards.draft:
                # Even where they can go nowhere, or the words that follow would be commands.
                self.cards.draft.begin_typing()
            case _ if draft := self._editable(self._keys.time):
                self._edit(draft, action, step)

    def open(self) -> bool:
        """Select the card that is showing, if there is one. A card that is open stays so."""
        cards, keys = self.cards, self._keys
        stays = cards.selected and cards.is_unanswered(cards.selected)
        if (card := cards.selected if stays else cards.suggested) is None:
            self.select(None)
            self._go(Input.MISS)
            return False
        self.select(card)
        self._has_just_opened = True
        # This may be the `a` of a word, whose rest would be taken for an answer.
        if (draft := cards.draft) and cards.can_draft and keys.letters > (not draft.is_typing):
            self._distrust(_PROSE, PAUSE_SECONDS)
            self._absorb()
        elif draft and draft.is_typing and keys.typed[:-1]:
            draft.has_lost_keys = True
        return True

    def select(self, card: Pending | None) -> None:
        self.cards.select(card)
        self.message, self._decision = "", None
        self._go(Input.OPEN if card else Input.LEAVE)
        if card is None:
            self._keys.typed = ""

    def paste(self, text: str, time: float) -> None:
        if self._decision:
            self._distrust(_PASTED, BURST_SECONDS)
        if (draft := self._editable(time)) and draft.is_typing:
            draft.editor.insert(text.replace("\r\n", "\n").replace("\r", "\n").rstrip("\n"))

    def click(self, stop: int, number: int, time: float) -> None:
        if (self.cards.selected or self.open()) and (draft := self._editable(time)):
            draft.go(stop)
            draft.pick(number)

    def _go(self, happened: Input) -> None:
        self.mode = TRANSITIONS[self.mode].get(happened, self.mode)

    def _relax(self, time: float) -> None:
        if time >= self._wary_until and self.sight.had_reacted(Surprise.CARD, time):
            self._go(Input.PAUSE)

    def _has_missed(self, kind: Surprise) -> bool:
        return not self.sight.had_reacted(kind, self._keys.time)

    def _startle(self, why: str) -> None:
        self.sight.surprise(Surprise.CARD)
        self._distrust(why, PAUSE_SECONDS, Input.CHANGE)

    def _distrust(self, why: str, pause: float, happened: Input = Input.DOUBT) -> None:
        """Nothing that is picked may stand, and no key counts until there has been a pause."""
        self._go(happened)
        self._doubt, self._pause, self._decision = why, pause, None
        if happened is Input.DOUBT:
            self._wary_until, self.message = self._keys.time + pause, why
        if self.cards.draft:
            self.cards.draft.unpick()

    def _mark(self, *, is_all: bool) -> None:
        cards, refusal = self.cards, ""
        try:
            (cards.mark_all if is_all else cards.mark)()
        except UserError as error:
            refusal = str(error)
        # Once the last mark is off, a digit answers the card, so that had better not be a new one.
        moves_on = cards.marks.aim is Aim.MARKS and not (is_all or refusal)
        self.select(cards.beside(1) if moves_on else cards.selected)
        self.message = refusal
        if is_all and cards.marks.asks and self._has_missed(Surprise.ARRIVAL):
            self._startle(_SHIFTED)

    def _absorb(self) -> None:
        self._wary_until, self.message = self._keys.time + self._pause, self._doubt
        if (draft := self.cards.draft) and draft.is_typing:
            # Once a whole sentence has gone nowhere, the next one starts clean.
            draft.has_lost_keys = self._keys.key != "enter" or bool(draft.editor.text)

    def _editable(self, time: float) -> Draft | None:
        """The draft, if a key or a click at that time may change it."""
        card, draft = self.cards.selected, self.cards.draft
        if card is None or draft is None:
            return None
        self._relax(time)
        marks = self.cards.marks
        if marks.aim is Aim.MARKS:  # or the keys for the next two cards would list, pick and send
            self._distrust(_MARKED, PAUSE_SECONDS)
            return None
        if marks.listing and not marks.listing.is_whole:
            self.message = _UNREAD
            return None
        if self.mode is Mode.READY and not self.sight.had_seen(self.cards.content, time):
            self._distrust(_RULE_UNSEEN if draft.adds_rule else _TOO_EARLY, PAUSE_SECONDS)
        self.message = self._doubt if self.mode is Mode.WARY else ""
        if self.mode is Mode.READY and self.cards.can_draft:
            return draft
        draft.unpick()
        draft.has_lost_keys |= draft.is_typing
        return None

    def _type(self, draft: Draft, character: str | None) -> bool:
        """While words are being typed, letters are text and never commands."""
        key = self._keys.key
        if key in ("up", "down") and draft.question.fields:
            self.do("next_field" if key == "down" else "previous_field")
        elif key == "escape" and draft.choices(draft.stop):
            draft.is_typing = False
        elif key in ("escape", "enter", "up", "down"):
            return False
        elif self._editable(self._keys.time):
            return draft.editor.press(key, character)
        else:
            return self._keys.is_printable
        return True

    def _step(self, step: int) -> None:
        draft = self.cards.draft if self.cards.marks.aim is Aim.CARD else None
        if draft and 0 <= draft.stop + step <= draft.last_stop and self._editable(self._keys.time):
            draft.go(draft.stop + step)
        elif card := self.cards.beside(step):
            self.select(card)

    def _edit(self, draft: Draft, action: str, step: int) -> None:
        match action:
            case "pick":
                draft.pick(int(self._keys.key) - 1)
            case "next_choice" | "previous_choice":
                draft.point(step)
            case "toggle_choice" if draft.field and draft.pointer is not None:
                draft.pick(draft.pointer)
            case "next_field" | "previous_field":
                draft.go(draft.stop + step)
            case "send" if draft.field:
                fault = draft.field.fault(draft.value(draft.stop))
                self.message = f"This field {fault}." if fault else ""
                draft.go(draft.stop + (fault is None))
            case "send":
                self._decide(draft)

    def _decide(self, draft: Draft) -> None:
        card, keys, answer = self.cards.selected, self._keys, draft.answer()
        assert card
        try:
            draft.question.check(answer)
        except UserError as error:
            self.message = str(error)
            draft.is_typing &= not draft.question.options
            return
        listing = self.cards.marks.listing
        if not listing and self.cards.obstacle(card.ask):
            self.message = "Nothing was sent."
        elif self._is_enter_spent or (
            keys.repeats > 1 and (keys.is_racing or not any(answer.values()))
        ):
            self.message = _HELD
        elif keys.burst > 1:
            self.message = _IN_ONE_PIECE
        elif draft.has_lost_keys:
            draft.has_lost_keys, self.message = False, _KEYS_LOST
        else:
            self._go(Input.ENTER)
            decision = self._decision = _Decision(listing or card.ask, answer, bool(keys.repeats))
            self._later(keys.quiet_needed, lambda: self._settle(decision))

    def _settle(self, decision: _Decision) -> None:
        """The one place from which an answer is sent."""
        if decision is not self._decision or self.mode is not Mode.CONFIRMING:
            return
        self._go(Input.QUIET)
        self._decision = None
        about, answer, _ = decision
        try:
            if isinstance(about, Listing):
                self.cards.send_listed(about)
                self.report = about.report()
            else:
                self.cards.send(about, answer)
        except UserError as error:
            self.message = str(error)
        else:
            self.select(following := self.cards.after_answer())
            self._is_enter_spent = True
            if following and following.ask == about and (draft := self.cards.draft):
                draft.is_typing = "option" not in answer  # more words are not commands
