"""Asking what is known of a session's agent, as a reader of the store would."""

import time

from aep_tui.model.reading.liveness import known_of
from aep_tui.model.reading.moment import Moment
from support.running import until


class Onlooker:
    """It asks again only when it is told of a change, or when an answer has run out."""

    def __init__(self, store, signs):
        self.moment, self._signs = Moment(store), signs
        self._changes, self._known = store.changes(), {}

    def known(self, name):
        changed = self._changes.take()
        changed |= self.moment.update(changed)
        for session in changed | {s for s, k in self._known.items() if k.until <= time.time()}:
            self._known[session] = known_of(self.moment, self._signs, session, time.time())
        return next((self._known[session] for session in self.moment.store.named(name)), None)

    def sign(self, name):
        return (known := self.known(name)) and known.sign

    async def sees(self, name, sign, timeout=15):
        await until(lambda: (known := self.known(name)) and known.sign is sign, timeout)
