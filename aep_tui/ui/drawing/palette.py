"""A theme's colours, as styles for the roles in a line and as variables for the stylesheet."""

from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual.color import Color
from textual.filter import LineFilter
from textual.strip import Strip
from textual.theme import BUILTIN_THEMES
from textual.theme import Theme as TextualTheme

from aep_tui.theme import Theme
from aep_tui.ui.drawing.cells import Line

_ALIASES = {"heading": "accent bold", "field": "dim", "key": "accent bold", "caret": "reverse"}
_ATTRIBUTES = ("bold", "dim", "italic", "reverse", "underline")


class Palette:
    def __init__(self, theme: Theme) -> None:
        self.theme = theme
        self._styles: dict[tuple[str, str], Style] = {}

    def strip(self, line: Line, width: int, ground: str = "background") -> Strip:
        """`line` must already be `width` columns wide."""
        segments: list[Segment] = []
        for text, role in line:
            style = self._styles.get((role, ground)) or self._style(role, ground)
            # Spaces look the same in any colour, and every change of colour costs bytes.
            last = segments[-1] if segments else None
            if last and (last.style == style or (text.isspace() and _are_flat(last.style, style))):
                segments[-1] = Segment(last.text + text, last.style)
            elif last and last.text.isspace() and _are_flat(last.style, style):
                segments[-1] = Segment(last.text + text, style)
            elif text:
                segments.append(Segment(text, style))
        return Strip(segments, width)

    def text(self, lines: list[Line], ground: str) -> Text:
        """For one of Textual's own widgets."""
        styled = ([(text, self._style(role, ground)) for text, role in line] for line in lines)
        return Text("\n", no_wrap=True).join(Text.assemble(*line) for line in styled)

    def for_textual(self) -> TextualTheme:
        colors = {k: v if v.startswith("#") else f"ansi_{v}" for k, v in self.theme.colors.items()}
        is_ansi = not colors["background"].startswith("#")
        inherited = BUILTIN_THEMES["ansi-dark"].variables if is_ansi else {}
        return TextualTheme(
            name=f"aep-{self.theme.name}",
            primary=colors["accent"],
            warning=colors["waiting"],
            error=colors["failed"],
            success=colors["done"],
            foreground=colors["text"],
            background=colors["background"],
            surface=colors["panel"],
            panel=colors["panel"],
            dark=self.theme.dark,
            ansi=is_ansi,
            variables=inherited | {"faint": colors["faint"]},
        )

    def _style(self, role: str, ground: str) -> Style:
        colors = self.theme.colors
        style = Style(color=colors["text"], bgcolor=colors[ground])
        for word in " ".join(_ALIASES.get(word, word) for word in role.split()).split():
            if word in colors and colors[word] != colors["text"]:
                style += Style(color=colors[word])
            elif word in _ATTRIBUTES:  # with no colour of its own, dim is the terminal's dim
                style += Style.parse(word)
        if ground == "cursor" and colors["cursor"] == colors["background"]:
            style += Style(bold=True)
        self._styles[role, ground] = style
        return style


def _are_flat(*styles: Style | None) -> bool:
    return not any(style and (style.reverse or style.underline) for style in styles)


class AsciiFilter(LineFilter):
    """`--ascii`: every symbol that the interface draws, as one plain character."""

    _PLAIN = {
        "*": "●•", "%": "◐", "o": "○", "+": "✓╭╮╰╯┌┐└┘", "x": "✗×", "#": "■▇█", "/": "⊘",
        "T": "◔", "~": "◌…", ".": "·╍▂▃", ">": "▸▶▌→›", "v": "▾↓", "<": "←", "^": "↑", "$": "↵",
        "|": "│▏▎▍▋▊▉▕", "=": "━▅▆", "_": "▁", "@": "↻", "&": "†", '"': "‖", "> ": "🔎",
        "N": "◆", "B": "★", "b": "☆", "-": "─▔▄\N{MINUS SIGN}",
    }.items()  # fmt: skip
    _TABLE = str.maketrans({symbol: plain for plain, symbols in _PLAIN for symbol in symbols})

    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        return [Segment(text.translate(self._TABLE), style) for text, style, _ in segments]
