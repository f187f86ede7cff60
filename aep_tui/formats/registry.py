"""What a format is, and all that there are."""

import glob
import os
import pkgutil
import re
from abc import ABC, abstractmethod
from enum import Enum, auto
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Protocol, TypeVar, cast

from aep_tui.formats.clock import Clock
from aep_tui.formats.plans import Planning
from aep_tui.formats.prompt import Prompt
from aep_tui.formats.shared import Forgetful, Shared
from aep_tui.protocol import codec
from aep_tui.protocol.event import Record


class Home(NamedTuple):
    """A folder that is watched when no source is named."""

    label: str
    variable: str
    """Of the environment. It moves the folder."""
    default: str
    below: tuple[str, ...] = ("",)
    """Each may be a glob."""
    inside: str = ""
    """The folder's own name, if the variable and the default give the one that holds it."""

    @property
    def root(self) -> Path:
        return Path(os.environ.get(self.variable) or self.default, self.inside).expanduser()

    @property
    def folders(self) -> list[str]:
        escaped = Path(glob.escape(str(self.root)))
        return [str((escaped if "*" in folder else self.root) / folder) for folder in self.below]


class Layout(Protocol):
    """Side files come with their parent, and are read after it, as they may copy its history."""

    SIBLINGS: str
    """A glob for those that lie beside their parent."""

    def is_side_file(self, path: str) -> bool: ...
    def side_folder(self, transcript: str) -> str | None: ...
    def parent_by_path(self, path: str) -> str | None: ...
    def parent_by_content(self, sibling: str, first_line: bytes) -> str | None: ...


class Process(NamedTuple):
    pid: int
    start: str
    """As /proc gives it or, where there is none, `ps`. It tells apart two with one pid."""
    began: float
    machine: str
    namespace: str
    """That of its pid, as Linux names it."""


class Doing(Enum):
    WORK = auto()
    IDLE = auto()
    PERMISSION = auto()
    QUESTION = auto()
    """It waits for a person, for this as for a permission."""


class Status(NamedTuple):
    process: Process
    session: str
    cwd: str | None
    doing: Doing
    since: float
    detail: str
    """In words that are known to be safe."""


class StatusFiles(Protocol):
    """Each running process keeps one in a folder of its home, and removes it if it ends well."""

    FOLDER: str
    NAME: re.Pattern[str]

    def read(self, content: bytes) -> Status | None: ...


class Format(Forgetful, ABC):
    """The class describes a format, and an instance reads one stream of it."""

    name: ClassVar[str]
    title: ClassVar[str]
    home: ClassVar[Home | None] = None
    side_files: ClassVar[Layout | None] = None
    status_files: ClassVar[StatusFiles | None] = None
    turn_marks: ClassVar[tuple[bytes, ...]] = ()
    """To be found in the line that begins a turn, if the turn cannot be read without that."""
    prompt: ClassVar[type[Prompt] | None] = None
    """The way back, through `aep-tui hook NAME`."""
    printed_by: ClassVar[str] = ""
    """The command and flags that print it, for `aep-tui run` to suggest."""
    planning: ClassVar[Planning | None] = None
    handles: ClassVar[tuple[tuple[str, str], ...]] = ()
    """Tools that ask after a process or a task, each with the argument that names it."""

    def __init__(self, path: str, shared: Shared) -> None:
        self.shared = shared
        self.clock = Clock(path)
        """Call it for the time of a record that has none."""
        shared.forgetful.add(self)

    @abstractmethod
    def recognises(self, record: Record) -> bool: ...

    def decode(self, line: bytes) -> Any:
        """The record, if a line that follows one of this format's is another. May raise."""
        record = codec.parse(line)
        is_foreign = isinstance(record, dict) and not codec.claims_to_be_event(record)
        return record if is_foreign and self.recognises(record) else None

    @abstractmethod
    def translate(self, record: Any) -> None:
        """Add to `shared.out`, as a `Thread` does, the events of what was recognised or decoded."""

    def close(self) -> None:
        """The stream has ended: add whatever was waiting to see if more would come."""


F = TypeVar("F", bound=type[Format])

_FORMATS: dict[str, type[Format]] = {}


def register(format: F) -> F:
    _FORMATS[format.name] = format
    return format


def formats() -> list[type[Format]]:
    _import_our_own()
    return [_FORMATS[name] for name in sorted(_FORMATS)]


def layouts() -> list[Layout]:
    """They bear on any file that is named, so our own are found without loading their formats."""
    ours = [cast(Layout, import_module(n)) for n in _our_modules() if n.endswith(".layout")]
    given = (format.side_files for format in _FORMATS.values())
    return list(dict.fromkeys([*ours, *filter(None, given)]))


def prompts() -> dict[str, type[Prompt]]:
    return {format.name: format.prompt for format in formats() if format.prompt}


def plannings() -> dict[str, Planning]:
    """By the name of each of their tools."""
    each = (format.planning for format in formats() if format.planning)
    return {tool: one for one in each for tool in (one.tool, *one.singly)}


def handles() -> dict[str, str]:
    return dict(handle for format in formats() for handle in format.handles)


@cache
def _import_our_own() -> None:
    for name in _our_modules():
        import_module(name)


@cache
def _our_modules() -> list[str]:
    found = pkgutil.walk_packages(import_module(__package__).__path__, f"{__package__}.")
    return [module.name for module in found]
