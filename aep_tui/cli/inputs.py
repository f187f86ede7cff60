"""From what was typed, the config and the environment, to feeds and their tokens."""

import glob
import math
import os
import re
import stat
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, fields, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import click
from click.shell_completion import CompletionItem

from aep_tui import config as configuration
from aep_tui.config import LOCAL, Config, NamedSource
from aep_tui.control.reply_file import ReplyFile
from aep_tui.errors import UsageError, UserError
from aep_tui.feeds.channel import Channel
from aep_tui.feeds.files.feed import Files
from aep_tui.feeds.intake import Feed, Intake
from aep_tui.feeds.processes.feed import Processes
from aep_tui.feeds.processes.statuses import Statuses
from aep_tui.feeds.sources import Source, feeds_for, listener_for, reply_subject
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


def complete_names(incomplete: str) -> list[CompletionItem]:
    """The config's, unless a file begins so too: a shell is given either words or files."""
    with suppress(UserError):
        if not (incomplete and glob.glob(f"{glob.escape(incomplete)}*")):
            names = configuration.load().names
            return [CompletionItem(name) for name in names if name.startswith(incomplete)]
    return []


class _SourceType(click.Path):
    def shell_complete(
        self, ctx: click.Context, param: click.Parameter, incomplete: str
    ) -> list[CompletionItem]:
        names = complete_names(incomplete) if incomplete else []
        return names or super().shell_complete(ctx, param, incomplete)


token_option = click.option(
    "--token-file", type=click.Path(), help="Read the token from here rather than AEP_TOKEN."
)
filter_option = click.option(
    "--filter", "filter_text", default="", metavar="FILTER", help="Show only what matches."
)
source_options = options(
    click.argument("sources", nargs=-1, metavar="[SOURCE]...", type=_SourceType(readable=False)),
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


class _Chosen(NamedTuple):
    named: NamedSource
    label: str
    is_typed: bool
    """Rather than brought by a group, or by default."""

    @property
    def address(self) -> str:
        return os.path.expanduser(self.named.address) if self.label else self.named.address

    def source(self, secrets: dict[str, str], since: str = "1d") -> Source:
        token = _token(self.named, secrets)
        return Source(self.address, self.label, token, self.named.command, since)


@dataclass
class Inputs:
    sources: tuple[str, ...] = ()
    commands: tuple[str, ...] = ()
    since: str = "1d"
    token_file: str | None = None
    listen: str | None = None
    reply_to: str | None = None
    config: Config = field(default_factory=configuration.load)
    _default: str | None = field(default=None, init=False)
    _broker: Source | None = field(default=None, init=False)
    _places: list[Files] = field(default_factory=list, init=False)
    back_to: float = math.inf
    """A time to look back to, if that is further than `since`."""

    @classmethod
    def take_from(cls, given: dict[str, Any]) -> "Inputs":
        """Take ours out of a command's options, and leave the others."""
        return cls(**{own.name: given.pop(own.name) for own in fields(cls) if own.name in given})

    @property
    def names_no_source(self) -> bool:
        """Other than the usual places."""
        return self.reads_usual_places and not (self._chosen() or self.commands or self.listen)

    @property
    def reads_usual_places(self) -> bool:
        names = (self.config.members(name) for name in self.sources if self._is_name(name))
        return self._is_bare or (LOCAL not in self.config.sources and LOCAL in chain(*names))

    @property
    def has_group(self) -> bool:
        return any(name in self.config.groups and self._is_name(name) for name in self.sources)

    def take_default(self) -> None:
        """Only the viewer does, so that a script or a status bar never waits for a fleet."""
        if self.config.default and self._is_bare:
            self.sources, self._default = (self.config.default,), self.config.default

    def feeds(self, *, replies: bool = False, excluded: str | None = None) -> list[Feed]:
        """Also takes every token out of the environment, so that no child inherits one."""
        names = {"AEP_TOKEN", *(s.token_env for s in self.config.sources.values() if s.token_env)}
        secrets = {name: os.environ.pop(name, "").strip() for name in names}
        self._places = self.usual_places(excluded) if self.reads_usual_places else []
        broker = self._chosen_broker()
        if self.names_no_source and not broker:
            return [*self._places]

        chosen = self._chosen()
        sources = {c.source(secrets, self.since): c.is_typed for c in chosen if not c.named.exec}
        takers = ({broker.source(secrets): True} if broker else {}) | sources
        lone = self._lone_token(takers, secrets["AEP_TOKEN"])

        def with_token(s: Source) -> Source:
            is_due = lone and s.takes_token and (self.token_file or not s.token)
            return replace(s, token=lone) if is_due else s

        given = [with_token(source) for source in sources]
        self._broker = with_token(broker.source(secrets)) if broker else None
        feeds = [*self._places, *feeds_for(given, replies=replies, excluded=excluded)]
        restarting = {c.label: c.named.exec for c in chosen if c.named.exec}
        if self.commands or restarting:
            from aep_tui.feeds.child import Child, Restarting

            feeds += [Restarting(line, name, replies=replies) for name, line in restarting.items()]
            feeds += [Child(command, replies=replies) for command in self.commands]
        return [*feeds, listener_for(self.listen, lone)] if self.listen else feeds

    def way_back(self, intake: Intake) -> Channel | None:
        """What `--reply-to` names, other than the sources themselves. It follows `feeds`."""
        if not self.reply_to or self.reply_to == "source":
            return None
        if self._broker:
            return reply_subject(replace(self._broker, address=self.reply_to), intake)
        if Source(self.reply_to).scheme:
            raise UsageError("--reply-to takes a path, source, or nats://HOST/SUBJECT.")
        return ReplyFile(Path(self.reply_to))

    def processes(self) -> Processes:
        """Those of the agents whose homes are read. `look` tells of them once."""
        return Processes(
            [
                Statuses(format.name, home, format.status_files)
                for format in formats()
                if (home := format.home) and format.status_files
                if self.reads_usual_places or any(_overlap(p, home.root) for p in self._paths())
            ]
        )

    def to_index(self, feeds: list[Feed]) -> tuple[list[Files], list[Files]]:
        """The feeds that an index may stand for, and the logs that share its cache. Those are the
        usual places, whatever is beside them; or else all, if all are transcripts' folders."""
        if self._places:
            return self._places[1:], self._places[:1]
        files = [feed for feed in feeds if isinstance(feed, Files)]
        homes = [format.home.root.resolve() for format in formats() if format.home]
        named = (Path(path).resolve() for path in self._paths())
        are_ours = all(p.is_dir() and any(map(p.is_relative_to, homes)) for p in named)
        return files if are_ours and files == feeds else [], []

    @property
    def _is_bare(self) -> bool:
        return not (self.sources or self.commands or self.listen or is_piped())

    def _is_name(self, word: str) -> bool:
        """A file wins over a name that was typed, but never over one that the config gives."""
        return word in self.config.names and (word == self._default or not os.path.lexists(word))

    def _chosen(self) -> list[_Chosen]:
        """Every source but the usual places, with groups opened."""
        if not (self.sources or self.commands or self.listen):
            return [self._at("-", is_typed=True)] if is_piped() else []
        config, chosen = self.config, []
        for word in dict.fromkeys(self.sources):
            if not self._is_name(word):
                chosen.append(self._at(word, is_typed=True))
                continue
            for name in config.members(word):
                if named := config.sources.get(name):
                    chosen.append(_Chosen(named, name, name == word != self._default))
                elif name != LOCAL:
                    chosen.append(self._at(os.path.expanduser(name), is_typed=False))
        return chosen

    def _at(self, address: str, *, is_typed: bool) -> _Chosen:
        """An address that the config has brings its name and its token."""
        for label, named in self.config.sources.items():
            if named.address and address.rstrip("/") == named.address.rstrip("/"):
                return _Chosen(named, label, is_typed)
        return _Chosen(NamedSource(address), "", is_typed)

    def _chosen_broker(self) -> _Chosen | None:
        """Whose token a subject for replies takes: its own, or that of a source on its server."""
        if not (self.reply_to and Source(self.reply_to).scheme == "nats"):
            return None
        own, server = self._at(self.reply_to, is_typed=True), self.reply_to.split("/")[:3]
        beside = (c for c in self._chosen() if c.address.split("/")[:3] == server)
        return own if own.label else next(beside, own)

    def _paths(self) -> list[str]:
        addresses = (chosen.address for chosen in self._chosen())
        return [path for path in addresses if path not in ("", "-") and not Source(path).scheme]

    def _lone_token(self, sources: dict[Source, bool], from_environment: str) -> str | None:
        """One that names no source is for the only one that takes a token, if that was typed."""
        takers = [is_typed for source, is_typed in sources.items() if source.takes_token]
        takers += [True] if self.listen and not self.listen.startswith("unix://") else []
        if self.token_file and (len(takers) > 1 or not all(takers)):
            raise UsageError(
                f"--token-file is for one relay: give each its own in {self.config.path}."
            )
        from_file = _read_token(self.token_file) if self.token_file else None
        return _checked(from_file or from_environment) if takers == [True] else None

    def usual_places(self, excluded: str | None = None) -> list[Files]:
        if not (window := re.fullmatch(r"(\d+(?:\.\d+)?)([smhdw])|all", self.since)):
            raise UsageError(
                f"--since takes an age such as 90m, 12h or 7d, or all; not {self.since}."
            )
        oldest = time.time() - float(window[1]) * _UNITS[window[2]] if window[1] else 0
        homes = [_LOGS, *(format.home for format in formats() if format.home)]
        files = partial(Files, newer_than=min(oldest, self.back_to), excluded=excluded)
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
