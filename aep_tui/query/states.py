"""Every session's state at one moment, kept up to date as events come and the clock runs."""

import math
from collections.abc import Iterable, Iterator

from aep_tui.model.brief import Brief
from aep_tui.model.journal import NEVER
from aep_tui.model.reading.liveness import known_of
from aep_tui.model.reading.moment import Moment
from aep_tui.model.reading.summary import Summary
from aep_tui.model.session import Kind, Session
from aep_tui.model.signs import NOTHING_KNOWN, Signs
from aep_tui.model.spending import Spending
from aep_tui.model.standing import LIVE, Section, Standing, Thresholds, decide
from aep_tui.model.state import State
from aep_tui.query.budget import Budget
from aep_tui.query.memory import Look, Memory, session_key

_BRIEFS_KEPT = 20_000
_NOT_A_SESSION = Standing(State.NOTE, Section.AGENTS, None)


class States:
    def __init__(
        self,
        moment: Moment,
        signs: Signs | None,
        thresholds: Thresholds,
        memory: Memory | None = None,
    ) -> None:
        self.moment = moment
        self.memory = memory or Memory()
        self.news: dict[Session, str] = {}
        """What became of these while the person was away. `Absence` keeps it."""
        self.old_news: dict[Session, str] = {}
        """Of those seen since the filter was set, which must not vanish as they are opened."""
        self.now = 0.0
        self.sections: dict[Section, set[Session]] = {s: set() for s in Section}
        """Of the sessions at the top of the tree. Earlier is left empty."""
        self.live: set[Session] = set()
        self.unknown: set[Session] = set()
        """Those in `sections` whose link is down."""
        self.urgency = 0
        """Goes up whenever who needs the person changes, or why."""
        self.since, self.until = -math.inf, math.inf
        """Between these times the clock alone changes nothing."""
        self._signs = signs
        self.thresholds = thresholds
        self.budget = Budget()
        self._standings: dict[Session, Standing] = {}
        """Not of those that are over for good, which are most."""
        self._was_present = True
        self._briefs: dict[Session, Brief] = {}
        self._spent: dict[Session, Spending] = {}

    def of(self, session: Session) -> Standing:
        return self._standings.get(session) or self._decide(session)

    def last(self, session: Session) -> float | None:
        standing = self._standings.get(session)
        return standing.last if standing else session.heard or session.last_time

    def about(self, session: Session) -> Brief | Summary:
        """The index speaks for a session that it lists, unless the moment is in its midst."""
        events = session.events
        if session.brief and not (events and events[0] < self.moment.upto <= events[-1]):
            return session.brief
        return self.moment.summary(session)

    def brief(self, session: Session) -> Brief:
        if isinstance(about := self.about(session), Brief):
            return about
        if session not in self._briefs:
            self._briefs = self._briefs if len(self._briefs) < _BRIEFS_KEPT else {}
            self._briefs[session] = about.brief(self.brief)
        return self._briefs[session]

    def spending(self, session: Session) -> Spending:
        """With its subagents'."""
        if (spent := self._spent.get(session)) is None:
            own = (self._briefs.get(session) or self.about(session)).spending
            spent = sum(map(self.spending, self.subagents(session)), own)
            self._spent.update({session: spent} if session in self._standings else {})
        return spent

    def subagents(self, session: Session) -> list[Session]:
        if isinstance(brief := self.about(session), Brief):
            listed = (self.moment.store.listed.get((b.source, b.name)) for b in brief.subagents)
            return [subagent for subagent in listed if subagent and subagent.brief]
        return self.moment.hierarchy.children.get(session, [])

    def top(self, session: Session) -> Session:
        """The session whose row it is under. That of a hook is its agent's."""
        session = self.moment.prompts.host(session)
        while parent := self._parent(session):
            session = parent
        return session

    def has_left_work(self, session: Session) -> bool:
        standing = self._standings.get(session)
        return standing is not None and standing.has_left_work

    def family(self, session: Session) -> Iterator[Session]:
        yield session
        for subagent in self.subagents(session):
            yield from self.family(subagent)

    def stamp(self, session: Session) -> tuple[float, int]:
        """Its family's latest time and its failures, by which any viewer can tell it has moved."""
        family = list(self.family(session))
        return max(s.last_time or 0 for s in family), sum(self.about(s).failures for s in family)

    def is_unseen(self, session: Session) -> bool:
        """Whether a look would change how it is shown."""
        standing, look = self.of(session), self.memory.look(session)
        has_failed = standing.section is Section.NEEDS_YOU and standing.state not in LIVE
        return has_failed or bool(look and not look.is_seen)

    def see(self, session: Session) -> bool:
        """The person has looked at it. True if that changes how it is shown."""
        is_over = self.of(session).state not in (*LIVE, State.UNKNOWN)
        was_unseen, look = self.is_unseen(session), Look(*self.stamp(session), is_over=is_over)
        if (was_unseen or is_over) and look != self.memory.look(session):
            self.memory.looks.put(session_key(session), look)
            self.memory.on_change()
        if news := self.news.pop(session, None):
            self.old_news[session] = news
        return was_unseen

    def news_of(self, session: Session) -> str | None:
        return self.news.get(session) if self.moment.upto == NEVER else None

    def update(self, changed: Iterable[Session], now: float) -> set[Session]:
        """The moment must be up to date. Returns all that may look different."""
        self.now, due, store = now, set(changed), self.moment.store
        if not self.since <= now < self.until:
            standings = self._standings.items()
            due.update(s for s, standing in standings if not standing.since <= now < standing.until)
            lasting = [standing for session, standing in standings if session not in due]
            self.since = max((standing.since for standing in lasting), default=-math.inf)
            self.until = min((standing.until for standing in lasting), default=math.inf)
        if self._was_present != (is_present := self.moment.upto == NEVER):
            self._was_present = is_present
            due.update(filter(self._has_signs, self._standings))
        for sender in due & store.commands_and_prompts:
            due.update(store.named(sender.name))
        for session in list(due):
            while (parent := self._parent(session)) and parent not in due:
                due.add(session := parent)
        before = {session: self._forget(session) for session in due}
        for session in due:
            self._keep(session, before)
        return due

    def _has_signs(self, session: Session) -> bool:
        """Whether more may be known of it at the present than its events say."""
        if not session.events:
            return bool(self._signs and (session.source, session.name) in self._signs.processes)
        return bool(session.heard or session.skew) or not session.has_ended

    def _parent(self, session: Session) -> Session | None:
        if brief := session.brief:
            return self.moment.store.listed.get((brief.source, brief.parent or ""))
        return (parent := self.moment.hierarchy.parents.get(session)) and parent[0]

    def _forget(self, session: Session) -> Standing | None:
        self._briefs.pop(session, None)
        self._spent.pop(session, None)
        self.live.discard(session)
        if before := self._standings.pop(session, None):
            self.sections[before.section].discard(session)
            self.unknown.discard(session)
        return before

    def _keep(self, session: Session, earlier: dict[Session, Standing | None]) -> None:
        moment, before, events = self.moment, earlier[session], session.events
        is_there = session.brief or (events and events[0] < moment.upto)
        if not is_there or (session in moment.settled and events[-1] < moment.upto):
            if not (events or session.brief):
                self.old_news.pop(session, None)
            self.urgency += before is not None and before.section is Section.NEEDS_YOU
            return
        standing = self._standings[session] = self._decide(session)
        if standing.state is State.UNKNOWN and before and before.state in (*LIVE, State.UNKNOWN):
            standing.section = before.section
        self.since, self.until = max(self.since, standing.since), min(self.until, standing.until)
        if standing.state in LIVE:
            self.live.add(session)
        if standing.section is not Section.EARLIER and self.is_top(session):
            self.sections[standing.section].add(session)
            if standing.state is State.UNKNOWN:
                self.unknown.add(session)
        if _need(before) != _need(standing):
            self.urgency += 1

    def is_top(self, session: Session) -> bool:
        moment = self.moment
        if session.brief:
            return session.brief.parent is None
        if not moment.exists(session) or session in moment.hierarchy.parents:
            return False
        if session.kind is Kind.PROMPT:
            return moment.prompts.host(session) is session
        return session.kind is not Kind.COMMANDS or not moment.hierarchy.is_attached(session)

    def _decide(self, session: Session) -> Standing:
        if session.kind not in (Kind.SESSION, Kind.PROMPT):
            return _NOT_A_SESSION
        work = (self._briefs.get(session) or self.about(session)).work
        parent = self._parent(session)
        is_present = self.moment.upto == NEVER
        signs = self._signs if is_present else None
        known = NOTHING_KNOWN if work.has_ended else known_of(self.moment, signs, session, self.now)
        subagents = [self.of(subagent) for subagent in self.subagents(session)]
        look = self.memory.look(session)
        return decide(
            *(work, known, subagents, self.now, self.thresholds),
            skew=(session.skew or 0) if is_present else 0,
            heard=session.heard if is_present else None,
            is_subagent=parent is not None,
            is_seen=bool(look and look.is_seen and self._is_as_it_was(session, look)),
            is_held=bool(look and not look.is_seen and is_present),
        )

    def _is_as_it_was(self, session: Session, look: Look) -> bool:
        """A viewer that holds less of its history may count fewer failures."""
        last, failures = self.stamp(session)
        return look.is_over and last == look.last and failures <= look.failures


def _need(standing: Standing | None) -> State | None:
    return standing.state if standing and standing.section is Section.NEEDS_YOU else None
