"""A session's state. It is decided here alone: for the screen, the filter, alerts and commands."""

import math
from collections.abc import Collection
from enum import Enum

from msgspec import Struct

from aep_tui.model.brief import Work
from aep_tui.model.signs import NOTHING_KNOWN, Known, Sign
from aep_tui.model.state import State

_ALIVE = (Sign.ALIVE, Sign.IDLE, Sign.BLOCKED)
_NEEDY = (State.WAITING, State.PAUSED, State.LOOPING, State.STUCK)
LIVE = frozenset({*_NEEDY, State.RUNNING})


class Section(Enum):
    NEEDS_YOU = "Needs you"
    RUNNING = "Running"
    YOUR_TURN = "Your turn"
    AGENTS = "Agents"
    """For what is not a session."""
    EARLIER = "Earlier"


class Thresholds(Struct, frozen=True):
    """The seconds are of silence."""

    stuck_seconds: float = 300
    stuck_in_call_seconds: float = 1800
    """For an agent that is known to be alive."""
    gone_seconds: float = 3600
    gone_asking_seconds: float = 86400
    earlier_seconds: float = 3600
    """Until a failure, or a session that is idle, needs nobody any more."""
    failed_repeats: int = 3
    same_repeats: int = 5


class Standing(Struct, gc=False):
    state: State
    section: Section
    last: float | None
    """Its latest event or a subagent's, by our clock."""
    asked_at: float | None = None
    has_left_work: bool = False
    """Whether what its events show as open is not going on."""
    since: float = -math.inf
    until: float = math.inf
    """Between these times the clock alone changes nothing."""

    def has_passed(self, moment: float | None, now: float) -> bool:
        """Also notes that the answer changes then. An unknown time never passes."""
        if moment is None or now < moment:
            self.until = min(self.until, moment or math.inf)
            return False
        self.since = max(self.since, moment)
        return True


def decide(
    work: Work,
    known: Known,
    subagents: Collection[Standing],
    now: float,
    limits: Thresholds,
    *,
    skew: float = 0,
    heard: float | None = None,
    is_subagent: bool = False,
    is_seen: bool = False,
    is_held: bool = False,
) -> Standing:
    """`skew` and `heard` are the session's. A failure that `is_held` waits to be seen, however
    long that takes."""
    last = heard or (work.last and work.last - skew)
    standing = Standing(State.IDLE, Section.EARLIER, last, work.asked_at, until=known.until)
    if subagents:
        asked = (one.asked_at for one in (standing, *subagents))
        standing.asked_at = min(filter(None, asked), default=None)
        last = standing.last = max(filter(None, [last, *(s.last for s in subagents)]), default=None)
    waits = work.waits_until > 0 and not standing.has_passed(work.waits_until - skew, now)
    below = {subagent.state for subagent in subagents}
    state = standing.state = _state(standing, work, known.sign, below, waits, now, limits)
    is_stopped = state not in LIVE and state is not State.UNKNOWN
    standing.has_left_work = state is State.GONE or (is_stopped and work.is_open)

    if state is State.IDLE and is_subagent:  # it has done its job
        standing.state = work.outcome
    elif state in _NEEDY:
        standing.section = Section.NEEDS_YOU
    elif state is State.RUNNING:
        standing.section = Section.RUNNING
    elif state is State.UNKNOWN:
        standing.section = Section.RUNNING
        if known.sign is Sign.UNREACHABLE:
            then = work, NOTHING_KNOWN, subagents, known.since or now, limits
            standing.section = decide(*then, skew=skew, heard=heard, is_seen=is_seen).section
    elif state is State.IDLE:
        stays = known.sign in _ALIVE or (is_held and work.outcome is State.FAILED)
        if stays or not standing.has_passed(last and last + limits.earlier_seconds, now):
            standing.section = Section.YOUR_TURN
    elif state in (State.FAILED, State.GONE) and last and not is_seen:
        went = last + limits.gone_seconds if state is State.GONE else last
        went = min(went, known.since or last) if known.sign is Sign.DEAD else went
        if is_held or not standing.has_passed(went + limits.earlier_seconds, now):
            standing.section = Section.NEEDS_YOU
    return standing


def _state(
    standing: Standing,
    work: Work,
    sign: Sign | None,
    below: set[State],
    waits: bool,
    now: float,
    limits: Thresholds,
) -> State:
    """The first that holds."""

    def is_silent_for(seconds: float) -> bool:
        return standing.has_passed(standing.last and standing.last + seconds, now)

    is_asked = waits or sign is Sign.BLOCKED or State.WAITING in below
    is_helped = State.RUNNING in below or State.LOOPING in below
    is_over = sign is Sign.IDLE or (
        work.has_replied and sign is not Sign.ALIVE and is_silent_for(limits.stuck_seconds)
    )
    is_open = (work.is_open and not is_over) or is_helped or is_asked
    if work.has_ended or (sign is Sign.DEAD and not is_open):
        return work.outcome
    if sign is Sign.UNREACHABLE and is_open:
        return State.UNKNOWN
    if sign is Sign.DEAD:
        return State.GONE
    if is_asked:
        is_stale = (
            sign is None and work.is_only_written and is_silent_for(limits.gone_asking_seconds)
        )
        return State.GONE if is_stale else State.WAITING
    if work.is_paused:
        return State.PAUSED
    if not is_open:
        return State.IDLE
    if sign is None and State.UNKNOWN in below and not is_helped:
        return State.UNKNOWN
    if sign is None and not is_helped and is_silent_for(limits.gone_seconds):
        return State.GONE
    loop = work.loop
    is_looping = loop and (
        loop.failed >= limits.failed_repeats or loop.alike >= limits.same_repeats
    )
    if is_looping or State.LOOPING in below:
        return State.LOOPING
    patience = limits.stuck_in_call_seconds if sign and work.is_in_call else limits.stuck_seconds
    return State.STUCK if not is_helped and is_silent_for(patience) else State.RUNNING
