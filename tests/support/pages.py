"""Shared pages, made and then read as a browser reads them."""

from html.parser import HTMLParser

from markdown_it import MarkdownIt
from msgspec import structs

from aep_tui.model.reading.rows import Row
from aep_tui.query.bookmarks import bookmark_of
from aep_tui.query.sharing import pages
from aep_tui.query.sharing.masker import Masker
from support.events import Agent, view

_TRUSTING = MarkdownIt("gfm-like", {"html": True})
_TRUSTING.validateLink = lambda _: True
_VOID = ("meta", "br", "hr")


class Page(HTMLParser):
    """Its elements, and each text with the tags that it is in. Markdown is rendered first."""

    def __init__(self, source, suffix):
        super().__init__()
        self.source, self.elements, self.texts, self._open = source, [], [], []
        self.feed(source if suffix == "html" else _TRUSTING.render(source))
        self.close()
        assert not self._open
        self.text = "".join(text for text, tags in self.texts if "style" not in tags)

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))
        self._open += [tag] * (tag not in _VOID)

    def handle_endtag(self, tag):
        assert tag in _VOID or self._open.pop() == tag

    def handle_data(self, data):
        self.texts.append((data, tuple(self._open)))

    def handle_comment(self, data):
        self.elements.append(("!--", {}))

    def around(self, words):
        """The tags that the last text with these words is in."""
        return [tags for text, tags in self.texts if words in text][-1]


def pieces_of(viewer, suffix, run=None, masker=None):
    row = Row(viewer.store.sessions[0], run)
    return pages.page(viewer.moment, [row], viewer.bookmarks, masker or Masker(), suffix)


def page_of(viewer, suffix, **options):
    return Page(b"".join(pieces_of(viewer, suffix, **options)).decode(), suffix)


def mark(viewer, event, note):
    row = viewer.moment.row_of(viewer.store.index_of(event["source"], event["id"]))
    bookmark = structs.replace(bookmark_of(viewer.captions, row), note=note)
    viewer.bookmarks.saved.replace([], bookmark)


def everywhere(text):
    """A session that has this text in every place that a page shows."""
    agent = Agent(f"s{text}", agent=f"a{text}")
    child = Agent(f"c{text}", clock=agent.clock)
    agent.emit("session.started", {"label": text, "cwd": f"/{text}", "gen_ai.request.model": text})
    agent.emit("run.started", {"prompt": text}, run="r1")
    agent.emit("stream.started", {"kind": "reasoning"}, run="r1", subject="m")
    agent.emit("stream.delta", {"text": text}, run="r1", subject="m")
    agent.emit("message.agent.replied", {"text": text}, run="r1")
    call = agent.call(text, "c1", args={"command": text, text: text, "more": [text]})
    request = agent.ask(text, kind=text, context={text: text})
    agent.follow("answered", request, {"answer": {"text": text}, "by": text})
    agent.end("failed", text, "c1", data={"result": text, "error": {"type": text, "message": text}})
    agent.call("Write", "c2", args={"file_path": text, "content": text})
    agent.end("completed", "Write", "c2", capture=text, data={"result": "File created"})
    agent.emit("progress.status", {"message": text}, run="r1")
    agent.emit("error.raised", {"error": {"message": text}}, run="r1")
    child.emit("session.started", {"label": text, "parent": {"session": agent.session}})
    cost = {"cost": {"total": 1, "currency": text}}
    agent.emit("run.cancelled", {"reason": text, **cost}, run="r1")
    for run in "234":
        agent.emit("run.started", {"prompt": text}, run=f"{run}{text}")
    viewer = view(agent.events + child.events)
    mark(viewer, call, text)
    return viewer
