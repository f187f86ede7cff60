"""Which token each source is given."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from aep_tui.config import Config, NamedSource
from aep_tui.errors import UsageError, UserError
from aep_tui.feeds.sources import Source


class Chosen(NamedTuple):
    named: NamedSource
    label: str
    is_typed: bool
    """Rather than brought by a group, or by default."""

    @property
    def address(self) -> str:
        return os.path.expanduser(self.named.address) if self.label else self.named.address

    @property
    def takes_token(self) -> bool:
        return Source(self.address).takes_token


class Tokens:
    """It takes every token out of the environment, so that no child inherits one."""

    def __init__(
        self, config: Config, token_file: str | None, chosen: Iterable[Chosen], listen: str | None
    ) -> None:
        names = {"AEP_TOKEN", *(s.token_env for s in config.sources.values() if s.token_env)}
        self._secrets = {name: os.environ.pop(name, "").strip() for name in names}
        self._overrides = bool(token_file)
        takers = [c.is_typed for c in set(chosen) if c.takes_token]
        takers += [True] if listen and not listen.startswith("unix://") else []
        if token_file and (len(takers) > 1 or not all(takers)):
            raise UsageError(f"--token-file is for one relay: give each its own in {config.path}.")
        self.lone: str | None = None
        """One that names no source is for the only one that takes a token, if that was typed."""
        if takers == [True]:
            loose = self._secrets["AEP_TOKEN"]
            self.lone = _read_token(token_file) if token_file else _checked(loose)

    def of(self, chosen: Chosen) -> str | None:
        lone = self.lone if chosen.takes_token else None
        return lone if lone and self._overrides else self._own(chosen.named) or lone

    def _own(self, named: NamedSource) -> str | None:
        if named.token_file:
            return _read_token(named.token_file)
        if named.token_env and not self._secrets[named.token_env]:
            raise UserError(
                f"{named.token_env} is not set, and {named.address} takes its token from it."
            )
        return _checked(self._secrets[named.token_env] if named.token_env else named.token)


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
