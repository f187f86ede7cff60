"""A format from outside the package: `{"toy": SESSION, "at": SECONDS, "tool": NAME}`."""

from aep_tui.__main__ import main
from aep_tui.formats import Format, Home, Outcome, Thread, register


@register
class Toy(Format):
    name, title, home = "toy", "Toy", Home("toy", "TOY_HOME", "~/.toy")
    thread = None

    def recognises(self, record):
        return "toy" in record

    def translate(self, record):
        if not self.thread:
            self.thread = Thread(self.name, record["toy"], record["at"], self.shared)
            self.thread.start(version=None, cwd=None, parent=None)
            self.thread.start_run(f"{record['toy']}/turn", "Play")
        self.thread.time, key = record["at"], f"{record['toy']}/{record['at']}"
        call = self.thread.request(key, key, record["tool"], {})
        self.thread.end_call(call, Outcome.completed("done"))


if __name__ == "__main__":
    main()
