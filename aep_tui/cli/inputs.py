"""From what was typed, the config and the environment, to feeds and their tokens."""

import os
import re
import stat
import time
from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import click

from aep_tui import config as configuration
from aep_tui.config import Config, NamedSource
from aep_tui.errors import UsageError, UserError
from aep_tui.feeds.files.feed import Files
from aep_tui.feeds.intake import Feed
from aep_tui.feeds.processes.feed import Processes
from aep_tui.feeds.processes.statuses import Statuses
from aep_tui.feeds.sources import Source, feeds_for, listener_for
from aep_tui.formats import Home, formats

F = TypeVar("F", bound=Callable[..., Any])

_LOGS = Home("logs", "AEP_LOG_DIR", "~/.aep/logs")
_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}


def options(*decorators: Callable[[F], F]) -> Callable[[F], F]:
    def apply(command: F) -> F:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


token_option = click.option(
    "--token-file", type=click.Path(), help="Read the token from here rather than AEP_TOKEN."
)
filter_option = click.option(
    "--filter", "filter_text", default="", metavar="FILTER", help="Show only what matches."
)
source_options = options(
    click.argument("sources", nargs=-1, metavar="[SOURCE]...", type=click.Path(readable=False)),
    click.option(
        "--exec",
        "commands",
        multiple=True,
        metavar="COMMAND",
        help="Read a command's output. Repeatable.",
    ),
    click.option(
        "--since",
        default="1d",
        metavar="AGE",
        help="With no source, how far back to look: 2h, 7d or all.  [default: 1d]",
    ),
    token_option,
)


@dataclass
class Inputs:
    sources: tuple[str, ...] = ()
    commands: tuple[str, ...] = ()
    since: str = "1d"
    token_file: str | None = None
    listen: str | None = None
    config: Config = field(default_factory=configuration.load)

    @classmethod
    def take_from(cls, given: dict[str, Any]) -> "Inputs":
        """Take ours out of a command's options, and leave the others."""
        return cls(**{own.name: given.pop(own.name) for own in fields(cls) if own.name in given})

    @property
    def names_no_source(self) -> bool:
        return not (self.sources or self.commands or self.listen or is_piped())

    def feeds(self, *, replies: bool = False, excluded: str | None = None) -> list[Feed]:
        """Also takes every token out of the environment, so that no child inherits one."""
        names = {"AEP_TOKEN", *(s.token_env for s in self.config.sources.values() if s.token_env)}
        secrets = {name: os.environ.pop(name, "").strip() for name in names}
        given = self.sources
        if self.names_no_source:
            return [*self.usual_places(excluded)]
        if not (given or self.commands or self.listen):
            given = ("-",)

        sources = [self._source(name, secrets) for name in dict.fromkeys(given)]
        has_port = self.listen is not None and not self.listen.startswith("unix://")
        takers = sum(source.takes_token for source in sources) + has_port
        if self.token_file and takers > 1:
            raise UsageError(
                f"--token-file is for one relay: give each its own in {self.config.path}."
            )
        from_file = _read_token(self.token_file) if self.token_file else None
        lone = _checked(from_file or secrets["AEP_TOKEN"]) if takers == 1 else None
        sources = [
            replace(s, token=from_file or s.token or (lone if s.takes_token else None))
            for s in sources
        ]
        feeds = feeds_for(sources, replies=replies, excluded=excluded)
        if self.commands:
            from aep_tui.feeds.child import Child

            feeds += [Child(command, replies=replies) for command in self.commands]
        return [*feeds, listener_for(self.listen, lone)] if self.listen else feeds

    def processes(self) -> Processes:
        """Those of the agents whose homes are read. `look` tells of them once."""
        named = self.config.sources
        paths = [
            named[s].address if s in named and not os.path.lexists(s) else s for s in self.sources
        ]
        local = [path for path in paths if path != "-" and not Source(path).scheme]
        return Processes(
            [
                Statuses(format.name, home, format.status_files)
                for format in formats()
                if (home := format.home) and format.status_files
                if self.names_no_source or any(_overlap(path, home.root) for path in local)
            ]
        )

    def to_index(self, feeds: list[Feed]) -> tuple[list[Files], list[Files]]:
        """The feeds that an index may stand for, and the rest: if all are transcripts' folders."""
        files = [feed for feed in feeds if isinstance(feed, Files)]
        if self.names_no_source:
            return files[1:], files[:1]
        homes = [format.home.root.resolve() for format in formats() if format.home]
        named = (Path(source).resolve() for source in self.sources)
        are_ours = all(p.is_dir() and any(map(p.is_relative_to, homes)) for p in named)
        return files if are_ours and files == feeds else [], []

    def _source(self, name: str, secrets: dict[str, str]) -> Source:
        """A name from the config, unless a file has it; an address there brings its token too."""
        for label, named in self.config.sources.items():
            is_address = name.rstrip("/") == named.address.rstrip("/")
            if is_address or (name == label and not os.path.lexists(name)):
                address = os.path.expanduser(named.address)
                return Source(address, label, _token(named, secrets), named.command)
        return Source(name)

    def usual_places(self, excluded: str | None = None) -> list[Files]:
        if not (window := re.fullmatch(r"(\d+(?:\.\d+)?)([smhdw])|all", self.since)):
            raise UsageError(
                f"--since takes an age such as 90m, 12h or 7d, or all; not {self.since}."
            )
        oldest = time.time() - float(window[1]) * _UNITS[window[2]] if window[1] else 0
        homes = [_LOGS, *(format.home for format in formats() if format.home)]
        files = partial(Files, newer_than=oldest, excluded=excluded)
        return [files(home.folders, home.label, only_jsonl=home is not _LOGS) for home in homes]


def is_piped() -> bool:
    try:
        mode = os.fstat(0).st_mode
    except OSError:
        return False
    return stat.S_ISFIFO(mode) or stat.S_ISREG(mode) or stat.S_ISSOCK(mode)


def _overlap(source: str, folder: Path) -> bool:
    one, other = (Path(os.path.realpath(os.path.expanduser(path))) for path in (source, folder))
    return one.is_relative_to(other) or other.is_relative_to(one)


def _token(named: NamedSource, secrets: dict[str, str]) -> str | None:
    if named.token_file:
        return _read_token(named.token_file)
    if named.token_env and not secrets[named.token_env]:
        raise UserError(
            f"{named.token_env} is not set, and {named.address} takes its token from it."
        )
    return _checked(secrets[named.token_env] if named.token_env else named.token)


def _read_token(path: str) -> str | None:
    try:
        token = Path(path).expanduser().read_text(encoding="utf-8-sig", errors="replace").strip()
    except OSError as error:
        raise UserError(f"Cannot read the token in {path}: {error.strerror}.") from None
    if not token:
        raise UserError(f"There is no token in {path}.")
    return _checked(token)


def _checked(token: str | None) -> str | None:
    if token and not (token.isascii() and token.isprintable()):
        raise UserError("A token must be one line of plain ASCII.")
    return token or None
