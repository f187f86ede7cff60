"""The middle of the screen: one view at a time, and the inspector beside it or over it."""

from textual.app import ComposeResult
from textual.containers import Horizontal

from aep_tui.errors import UserError
from aep_tui.model.reading.rows import Row
from aep_tui.model.session import Session
from aep_tui.ui.drawing.canvas import Drawn, Scroller
from aep_tui.ui.inspector import Inspector
from aep_tui.ui.views.tree import TreeView
from aep_tui.ui.views.view import Context, EventView, RecordView, View, registered_views

SIDE_BY_SIDE = 110


class Panes(Drawn, Horizontal, inherit_bindings=False):
    def __init__(self, context: Context) -> None:
        super().__init__()
        self.context = context
        self.viewer = context.viewer
        self.tree_view = TreeView(context)
        self.view: View = self.tree_view
        self.inspector = Inspector(context.viewer)
        self.registered = {view.action.id: view for view in registered_views()}
        self.cycled = [name for name, view in self.registered.items() if not view.action.keys]
        self._views: dict[str, View] = {"tree": self.view}
        self._inspected: Session | None = None

    def compose(self) -> ComposeResult:
        yield from (self.tree_view, self.inspector)

    @property
    def is_reading(self) -> bool:
        """Whether the keys that move scroll the inspector, rather than the view."""
        return self.screen.focused is self.inspector.document

    @property
    def scroller(self) -> Scroller:
        return self.inspector.document if self.is_reading else self.view

    @property
    def chosen_row(self) -> Row | None:
        return self.view.chosen_row

    def selected_row(self) -> Row:
        return self.view.selected_row()

    def selected_events(self) -> list[int]:
        return self.view.sources

    def redraw(self) -> None:
        if self.viewer.is_refiltering and self.view.progress is None:
            self.view.progress = 0.0
        self._note_inspected()
        (view := self.view).redraw()
        row = view.row if self.inspector.display else None
        self.inspector.show(row, view.event, view.account() if row else None)

    def add_view(self, view: View) -> None:
        self._views[view.action.id] = view
        self.mount(view, before=self.inspector)

    def show_view(self, name: str) -> None:
        if name == self.view.id:
            return
        row = self.view.row
        if name not in self._views:  # each is made when it is first wanted, for a quick start
            self.add_view(self.registered[name](self.context))
        view = self._views[name]
        if row and view.widens and not self.view.has_been_placed:
            row = Row(self.viewer.states.top(row.session))
        if view.counts_as_seen and (row := row or self.tree_view.row):
            self._see(row.session)
        view.enter(row)
        self.view.display, view.display, self.view = False, True, view
        self._inspect(False)

    def go_to(self, row: Row, event: int | None = None) -> bool:
        """Show a row in the tree, or its event in the log. False if it is hidden there."""
        if isinstance(self.view, EventView) and event is not None:
            if (number := self.view.find(event)) is not None:
                self.view.move(number, centre=True)
            return number is not None
        self.show_view("tree")
        return self.tree_view.go_to(row)

    def locate(self, row: Row) -> None:
        if not self.go_to(self.viewer.moment.row_for(row)):
            raise UserError("The filter or the narrowing hides it.")

    def focus_view(self) -> None:
        is_page = self.inspector.display and self.screen.size.width < SIDE_BY_SIDE
        self.screen.set_focus(self.inspector.document if is_page else self.view)

    def close(self) -> bool:
        """One step back towards the bare tree. False if it is there already."""
        if self.is_reading and self.screen.size.width >= SIDE_BY_SIDE:
            self.focus_view()
        elif self.inspector.display:
            self._inspect(False)
        elif self.view is not self.tree_view:
            if not self.view.step_out():
                self._return_to_tree()
        else:
            return False
        return True

    def action_inspect(self) -> None:
        row = self.selected_row()
        if self.view.step_in():
            return
        if not self.view.inspects:
            self.locate(row)
        elif self.inspector.display:
            self.screen.set_focus(self.inspector.document)
        else:
            self._inspect(True)

    def action_right(self) -> None:
        if isinstance(self.view, RecordView):
            self.locate(self.selected_row())

    def action_raw(self) -> None:
        if not self.inspector.display:
            self.selected_row()  # it raises, rather than let an empty pane open
        self.inspector.is_raw = not (self.inspector.is_raw and self.inspector.display)
        self._inspect(True)

    def action_view(self) -> None:
        place = self.cycled.index(self.view.id) if self.view.id in self.cycled else -1
        self.show_view(self.cycled[(place + 1) % len(self.cycled)])

    def toggle_view(self, name: str) -> None:
        if self.view.id == name:
            self._return_to_tree()
        else:
            self.show_view(name)

    def _return_to_tree(self) -> None:
        row = self.view.leave()
        self.show_view("tree")
        if row:
            self.tree_view.go_to(row)

    def _see(self, session: Session) -> None:
        self.tree_view.stay()
        self.viewer.see(session)
        self.tree_view.keep_place()

    def _note_inspected(self) -> None:
        """A failure that the cursor comes to leaves Needs you only once the cursor has left it.
        Otherwise it would take the cursor along."""
        row, before = self.view.row if self.inspector.display else None, self._inspected
        self._inspected = self.viewer.states.top(row.session) if row else None
        if before and before is not self._inspected:
            self.viewer.see(before)

    def _inspect(self, is_open: bool) -> None:
        if is_open and (row := self.view.row):
            self._see(row.session)
        self.inspector.display = is_open
        self.inspector.is_raw &= is_open
        self.set_class(is_open, "-inspecting")
        self.focus_view()
