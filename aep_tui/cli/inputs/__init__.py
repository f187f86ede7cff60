"""From what was typed, the config and the environment, to feeds and their tokens."""

import math
import os
import re
import stat
import time
from dataclasses import dataclass, field, fields, replace
from functools import partial
from itertools import chain, groupby
from pathlib import Path
from typing import Any

from aep_tui import config as configuration
from aep_tui.cli.inputs.tokens import Chosen, Tokens
from aep_tui.config import LOCAL, Config, NamedSource
from aep_tui.control.reply_file import ReplyFile
from aep_tui.errors import UsageError, UserError
from aep_tui.feeds.channel import Channel
from aep_tui.feeds.files.feed import Files
from aep_tui.feeds.intake import Feed, Intake
from aep_tui.feeds.processes.feed import Processes
from aep_tui.feeds.processes.statuses import Statuses
from aep_tui.feeds.sources import Source, Unready, feeds_for, listener_for, reply_subject
from aep_tui.formats import Home, formats

_LOGS = Home("logs", "AEP_LOG_DIR", "~/.aep/logs")
_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}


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
        chosen, broker = self._chosen(), self._chosen_broker()
        takers = [*chosen, broker] if broker else chosen
        tokens = Tokens(self.config, self.token_file, takers, self.listen)
        self._places = self.usual_places(excluded) if self.reads_usual_places else []

        def source(c: Chosen) -> Source:
            return Source(c.address, c.label, tokens.of(c), c.named.command, self.since)

        def feeds_of(*some: Chosen) -> list[Feed]:
            return feeds_for([*map(source, some)], replies=replies, excluded=excluded)

        self._broker = source(broker) if broker else None
        feeds: list[Feed] = [*self._places]
        for is_typed, run in groupby((c for c in chosen if not c.named.exec), lambda c: c.is_typed):
            if is_typed:
                feeds += feeds_of(*run)
                continue
            for member in run:  # what is wrong with one costs only itself
                try:
                    feeds += feeds_of(member)
                except UserError:
                    feeds.append(Unready(member.address, member.label, partial(feeds_of, member)))
        restarting = {c.label: c.named.exec for c in chosen if c.named.exec}
        if self.commands or restarting:
            from aep_tui.feeds.child import Child, Restarting

            feeds += [Restarting(line, name, replies=replies) for name, line in restarting.items()]
            feeds += [Child(command, replies=replies) for command in self.commands]
        return [*feeds, listener_for(self.listen, tokens.lone)] if self.listen else feeds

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
                if self.reads_usual_places or any(_overlap(p, home.root) for p in self.paths())
            ]
        )

    def paths(self) -> list[str]:
        addresses = (chosen.address for chosen in self._chosen())
        return [path for path in addresses if path not in ("", "-") and not Source(path).scheme]

    def to_index(self, feeds: list[Feed]) -> tuple[list[Files], list[Files]]:
        """The feeds that an index may stand for, and the logs that share its cache. Those are the
        usual places, whatever is beside them; or else all, if all are transcripts' folders."""
        if self._places:
            return self._places[1:], self._places[:1]
        files = [feed for feed in feeds if isinstance(feed, Files)]
        homes = [format.home.root.resolve() for format in formats() if format.home]
        named = (Path(path).resolve() for path in self.paths())
        are_ours = all(p.is_dir() and any(map(p.is_relative_to, homes)) for p in named)
        return files if are_ours and files == feeds else [], []

    @property
    def _is_bare(self) -> bool:
        return not (self.sources or self.commands or self.listen or is_piped())

    def _is_name(self, word: str) -> bool:
        """A file wins over a name that was typed, but never over one that the config gives."""
        return word in self.config.names and (word == self._default or not os.path.lexists(word))

    def _chosen(self) -> list[Chosen]:
        """Every source but the usual places, once, with groups opened."""
        if not (self.sources or self.commands or self.listen):
            return [self._at("-", is_typed=True)] if is_piped() else []
        config, chosen = self.config, []
        for word in dict.fromkeys(self.sources):
            if not self._is_name(word):
                chosen.append(self._at(word, is_typed=True))
                continue
            for name in config.members(word):
                if named := config.sources.get(name):
                    chosen.append(Chosen(named, name, name == word != self._default))
                elif name != LOCAL:
                    chosen.append(self._at(os.path.expanduser(name), is_typed=False))
        typed = {c for c in chosen if c.is_typed}
        once = (c._replace(is_typed=c._replace(is_typed=True) in typed) for c in chosen)
        return list(dict.fromkeys(once))

    def _at(self, address: str, *, is_typed: bool) -> Chosen:
        """An address that the config has brings its name and its token."""
        for label, named in self.config.sources.items():
            if named.address and address.rstrip("/") == named.address.rstrip("/"):
                return Chosen(named, label, is_typed)
        return Chosen(NamedSource(address), "", is_typed)

    def _chosen_broker(self) -> Chosen | None:
        """Whose token a subject for replies takes: its own, or that of a source on its server."""
        if not (self.reply_to and Source(self.reply_to).scheme == "nats"):
            return None
        own, server = self._at(self.reply_to, is_typed=True), self.reply_to.split("/")[:3]
        beside = (c for c in self._chosen() if c.address.split("/")[:3] == server)
        return own if own.label else next(beside, own)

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
