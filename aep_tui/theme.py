"""Themes: TOML files that give a colour to each meaning."""

import re
import tomllib
from dataclasses import dataclass
from importlib import resources
from importlib.resources.abc import Traversable
from pathlib import Path

from aep_tui.errors import UserError

_ANSI = "black|red|green|yellow|blue|magenta|cyan|white"
_COLOR = re.compile(rf"#[0-9a-fA-F]{{6}}|default|(bright_)?({_ANSI})")


@dataclass(frozen=True)
class Theme:
    name: str
    dark: bool
    colors: dict[str, str]


class Themes:
    """Ours, and the person's own. One is read only when it is wanted."""

    def __init__(self, own_folder: Path | None = None) -> None:
        self._ours = _listed(resources.files("aep_tui.themes"))
        self._files = self._ours | _listed(own_folder)
        self.names = sorted(self._files, key=lambda name: (name not in ("dark", "light"), name))

    def load(self, name: str) -> Theme:
        """A colour that a theme leaves out comes from our dark or light one."""
        if name not in self._files:
            raise UserError(f"There is no theme {name}: use {', '.join(self.names)}.")
        file = self._files[name]
        try:
            table = tomllib.loads(file.read_text(encoding="utf-8-sig"))
        except (OSError, ValueError) as error:
            raise UserError(f"Cannot read {file}: {error}.") from None
        dark, colors = table.pop("dark", True), table.pop("colors", {})
        if table or not isinstance(dark, bool) or not isinstance(colors, dict):
            wrong = next(iter(table), "colors" if isinstance(dark, bool) else "dark")
            raise UserError(
                f"{file}: {wrong} is wrong: a theme has dark = true or false, and [colors]."
            )
        base = tomllib.loads(self._ours["dark" if dark else "light"].read_text())["colors"]
        for key, color in colors.items():
            if key not in base:
                raise UserError(f"{file}: colors.{key} is not one of {', '.join(base)}.")
            if not _COLOR.fullmatch(str(color)):
                raise UserError(f'{file}: colors.{key} must be like "#aabbcc", "red" or "default".')
        return Theme(name, dark, base | colors)


def _listed(folder: Traversable | None) -> dict[str, Traversable]:
    files = folder.iterdir() if folder and folder.is_dir() else ()
    return {file.name.removesuffix(".toml"): file for file in files if file.name.endswith(".toml")}
