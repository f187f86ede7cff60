"""A person instructing an agent: whom the words are for, and whether a key may send them.

`I` begins many a sentence, and Enter ends it. So the key that sends is one that no text holds.
"""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field

from aep_tui.control.keystrokes import Keystrokes
from aep_tui.control.opening import Opening
from aep_tui.control.outbox import Attempt, Outbox, Phase
from aep_tui.control.rules import Blocked
from aep_tui.control.sight import Sight
from aep_tui.control.states import TRANSITIONS, Input, Mode
from aep_tui.editor import Editor
from aep_tui.model.session import Session
from aep_tui.query.viewer import Viewer

SENDING_KEYS = ("ctrl+s", "f2")
"""The second is for where a multiplexer keeps the first."""

_TURNS = {"pageup": -1, "pagedown": 1}
_PASTED = "That looked like pasted text, so nothing was sent."
_UNSEEN = "Nothing was sent: the whole of it had not reached the screen."
_KEYS_LOST = "Its first keys may have been taken as commands: check it, then send it again."


@dataclass(eq=False)
class Letter:
    """An instruction being written. It belongs to one session."""

    session: Session
    editor: Editor = field(default_factory=Editor)
    has_lost_keys: bool = False
    attempt: Attempt | None = None
    """The latest."""
    sent_text: str = ""
    pages: int = 0
    """How far it has been turned from the page of the caret."""

    @property
    def text(self) -> str:
        return self.editor.text.strip()

    @property
    def earlier(self) -> Attempt | None:
        """The attempt to send these very words."""
        return self.attempt if self.text == self.sent_text else None

    @property
    def is_gone(self) -> bool:
        return bool(self.earlier and self.earlier.is_under_way)


class Instructing:
    def __init__(
        self,
        viewer: Viewer,
        outbox: Outbox,
        keys: Keystrokes,
        sight: Sight,
        later: Callable[[float, Callable[[], None]], None],
        dispatch: Callable[[Attempt], None],
    ) -> None:
        """`later` is as for `Answering`. `dispatch` is to have `deliver` awaited."""
        self.sight = sight
        self.mode = Mode.AWAY
        self.letter: Letter | None = None
        """The one that is open."""
        self.message = ""
        self._viewer = viewer
        self._outbox = outbox
        self._keys = keys
        self._later = later
        self._dispatch = dispatch
        self._letters: list[Letter] = []
        """Each is kept until an agent has accepted it."""
        self._opening: tuple[Opening, str] | None = None
        """With its key, until the next one."""
        self._decision: object = None

    @property
    def content(self) -> Hashable:
        """What must have reached the terminal before it can be sent."""
        return (self.letter, self.letter.text) if self.letter else None

    def check(self, session: Session) -> None:
        """Raise Blocked unless this session could be instructed now."""
        self._check_moment()
        rules = self._outbox.rules
        rules.channel_for_steering(session, rules.instruction_type(session))

    def obstacle(self, letter: Letter) -> str:
        if letter.is_gone:
            return "The agent has acknowledged this after all."
        try:
            self.check(letter.session)
        except Blocked as error:
            return str(error)
        return ""

    def open(self, session: Session) -> None:
        """Words that were left unsent open again, even while they cannot go."""
        self._letters = [
            letter
            for letter in self._letters
            if letter.text and not (letter.earlier and letter.earlier.phase is Phase.ACCEPTED)
        ]
        unsent = (one for one in self._letters if one.session is session and not one.is_gone)
        if (letter := next(unsent, None)) is None:
            self.check(session)
            self._letters.append(letter := Letter(session))
        self.letter, self._opening = letter, (Opening(self._keys), self._keys.key)
        self.message = letter.earlier.detail if letter.earlier else ""
        self._go(Input.OPEN)

    def leave(self) -> None:
        self.letter = None
        self._go(Input.LEAVE)

    def takes(self, character: str | None) -> bool:
        """Look at the latest key. While a letter is open, none is a command."""
        if (letter := self.letter) is None:
            return False
        key, was_confirming = self._keys.key, self._interrupt()
        if key in ("escape", "ctrl+c"):
            self.leave()
        elif key in SENDING_KEYS:
            if not was_confirming:
                self._decide(letter)
        elif key in _TURNS:
            letter.pages += _TURNS[key]
        else:
            letter.pages = 0
            self._mind_first_word(letter, character)
            if key in ("enter", "ctrl+j", "tab"):
                letter.editor.insert("\t" if key == "tab" else "\n")
            else:
                letter.editor.press(key, character)
        self._opening = None
        return True

    def paste(self, text: str) -> bool:
        if self.letter:
            self._interrupt()
            self._opening, self.letter.pages = None, 0
            self.letter.editor.insert(text.replace("\r\n", "\n").replace("\r", "\n"))
        return self.letter is not None

    async def deliver(self, attempt: Attempt) -> None:
        await self._outbox.deliver_instruction(attempt, self._check_moment)

    def _check_moment(self) -> None:
        if not self._viewer.is_present:
            raise Blocked("This is the past: return to the present first.")

    def _go(self, happened: Input) -> None:
        self.mode = TRANSITIONS[self.mode].get(happened, self.mode)

    def _interrupt(self) -> bool:
        """Whether this came so soon after the key that sends as to call it off."""
        was_confirming = self.mode is Mode.CONFIRMING
        self.message = _PASTED if was_confirming else ""
        self._go(Input.OPEN)
        return was_confirming

    def _mind_first_word(self, letter: Letter, character: str | None) -> None:
        """The key that opened it may have been part of the words."""
        if self._opening is None:
            return
        (opening, key), keys = self._opening, self._keys
        is_its_start = key == "I" and (character in (" ", "'", "’") or keys.burst > 1)
        if is_its_start:
            letter.editor.insert(key)
        may_be_cut = opening.may_be_in_a_word(keys.time, is_printable=keys.is_printable)
        letter.has_lost_keys |= opening.follows_letters if is_its_start else may_be_cut

    def _decide(self, letter: Letter) -> None:
        if not letter.text:
            self.message = "Type the instruction first."
        elif self.obstacle(letter):
            self.message = "Nothing was sent."
        elif self._keys.burst > 1:
            self.message = _PASTED
        elif not self.sight.had_seen(self.content, self._keys.time):
            self.message = _UNSEEN
        elif self._keys.repeats and self._keys.is_racing:
            self.message = "Press it once more to send: it may have been held down."
        elif letter.has_lost_keys:
            letter.has_lost_keys, self.message = False, _KEYS_LOST
        else:
            self._go(Input.ENTER)
            decision = self._decision = object()
            self._later(self._keys.quiet_needed, lambda: self._settle(letter, decision))

    def _settle(self, letter: Letter, decision: object) -> None:
        """The one place from which an instruction is sent."""
        if decision is not self._decision or self.mode is not Mode.CONFIRMING:
            return
        self._go(Input.QUIET)
        if self.obstacle(letter):
            self.message = "Nothing was sent."
            return
        attempt = self._outbox.prepare_instruction(letter.session, letter.text, letter.earlier)
        letter.attempt, letter.sent_text = attempt, letter.text
        self.leave()
        self._dispatch(attempt)
