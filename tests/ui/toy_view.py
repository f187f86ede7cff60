"""A view from outside the package: each session with the number of its runs."""

from aep_tui.__main__ import main
from aep_tui.text import count, one_line
from aep_tui.ui.views.view import View, register


@register("tally", key="K", help="Runs of each session")
class Tally(View):
    summaries = ()

    def compute(self):
        moment = self.viewer.moment
        self.summaries = [moment.summary(s) for s in moment.store.sessions if moment.exists(s)]
        yield 1.0

    @property
    def line_count(self):
        return len(self.summaries)

    @property
    def row(self):
        return self.summaries[self.cursor].key if self.summaries else None

    def paint_line(self, number, width):
        session = self.summaries[number].session
        runs = count(len(self.viewer.moment.rows(session).runs), "run")
        return [(one_line(session.name), "bold"), (f" has {runs}", "dim")]


if __name__ == "__main__":
    main()
