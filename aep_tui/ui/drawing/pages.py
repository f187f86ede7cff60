"""One conversation laid out, as far as it has been looked at."""

from aep_tui.query.conversation.reading import Conversation
from aep_tui.query.viewer import Viewer
from aep_tui.ui.drawing import dialogue
from aep_tui.ui.drawing.cells import Line
from aep_tui.ui.drawing.dialogue import HEAD, PROSE
from aep_tui.ui.drawing.reel import Part, Place

_KEPT = 600


class Pages:
    def __init__(self, viewer: Viewer, conversation: Conversation) -> None:
        self.conversation = conversation
        self.width = 80
        self.opened: set[object] = set()
        """The keys of those entries."""
        self._viewer = viewer
        self._laid: dict[object, tuple[object, list[Part]]] = {}
        """The last one used is last."""

    def parts(self, number: int, *, is_open: bool = False) -> list[Part]:
        conversation = self.conversation
        key = (entry := conversation.entries[number]).key
        is_open |= key in self.opened
        version = conversation.version(entry) if is_open or entry.kind in PROSE else None
        before = conversation.entries[number - 1].kind if number else None
        stamp, laid = (version, before, self.width), self._laid.pop(key, None)
        if laid is None or laid[0] != stamp:
            laid = stamp, dialogue.parts_of(conversation, number, self.width, is_open=is_open)
        self._laid[key] = laid
        if len(self._laid) > _KEPT:
            del self._laid[next(iter(self._laid))]
        return laid[1]

    def line(self, place: Place) -> Line:
        """Empty for the gap above an entry."""
        return self.parts(place.thing)[place.part].lines[place.line]

    def start(self, number: int) -> Place:
        return Place(number, 0, 0 if self.line(Place(number)) else 1)

    def paint(self, place: Place, width: int) -> Line:
        viewer, conversation = self._viewer, self.conversation
        entry, line = conversation.entries[place.thing], self.line(place)
        if line is HEAD:
            is_open = entry.key in self.opened
            return dialogue.head(viewer, conversation, entry, width, is_open=is_open)
        if place == self.start(place.thing):
            return dialogue.stamped(line, conversation.time(entry), width, utc=viewer.utc)
        return line
