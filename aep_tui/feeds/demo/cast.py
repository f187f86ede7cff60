"""Who is in the demo. Between them, those that open it show every state."""

from collections.abc import Callable
from typing import NamedTuple

from aep_tui.feeds.demo import stories
from aep_tui.feeds.demo.actor import Actor, Role, Story

_MODELS = {
    "claude-code": "claude-sonnet-4-5",
    "codex": "gpt-5-codex",
    "gemini-cli": "gemini-2.5-pro",
}


class Part(NamedTuple):
    story: Callable[[Actor], Story]
    role: Role
    head_start: float
    """The seconds of its story that have already happened."""


def _part(
    story: Callable[[Actor], Story], title: str, agent: str, place: str, context: float, ago: float
) -> Part:
    """`place` is project:branch, or project@host."""
    place, _, host = place.partition("@")
    project, _, branch = place.partition(":")
    model = _MODELS.get(agent, "gpt-5-mini")
    return Part(story, Role(title, agent, model, project, branch or None, host, context), ago)


OPENING = [
    _part(stories.importer, "speed up the importer", "codex", "shop:main", 0.52, 7900),
    _part(stories.bundler, "try the new bundler", "claude-code", "web:vite", 0.16, 3000),
    _part(stories.nightly_report, "nightly usage report", "reporter", "usage@ci-1", 0.3, 1400),
    _part(stories.thumbnails, "backfill thumbnails", "codex", "media@gpu-1", 0.24, 760),
    _part(stories.reindex, "rebuild the search index", "claude-code", "search:main", 0.19, 510),
    _part(stories.dark_theme, "add a dark theme", "claude-code", "web:theme", 0.21, 400),
    _part(stories.key_rotation, "rotate the signing keys", "ops", "infra@ci-1", 0.08, 200),
    _part(stories.translation, "translate the help pages", "docs", "help@edge-3", 0.14, 140),
    _part(stories.migration, "migrate the invoices", "codex", "billing@db-2", 0.9, 132),
    _part(stories.bump_dependencies, "bump dependencies", "codex", "web:deps", 0.11, 114),
    _part(stories.triage, "triage new tickets", "triage", "support@app-1", 0.06, 60),
    _part(stories.flaky_test, "fix flaky login test", "claude-code", "shop:main", 0.37, 52),
]

LATER = [
    (30, _part(stories.review, "review the cache rewrite", "gemini-cli", "api@ci-1", 0.2, 0)),
    (45, _part(stories.deploy, "deploy the search service", "release", "search@ci-1", 0.05, 0)),
    (150, _part(stories.refund, "refund order 7731", "refunds", "billing@app-1", 0.04, 0)),
    (150, OPENING[-1]._replace(head_start=0)),
]
"""The wait before each. They come round again, unless they are still there."""
