"""Blocks as one HTML page, which loads nothing and runs nothing."""

import hashlib
from base64 import b64encode
from functools import cache
from importlib.resources import files
from typing import Any

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup

from aep_tui.query.sharing import prose
from aep_tui.query.sharing.blocks import MARKS, Block


def opening(title: str) -> str:
    style = files(__package__).joinpath("page.css").read_text("utf-8")
    digest = b64encode(hashlib.sha256(style.encode()).digest()).decode()
    return str(_macros().opening(title, Markup(style), digest))


def block(block: Block) -> str:
    return str(getattr(_macros(), block.shape)(block))


def closing(note: str) -> str:
    return str(_macros().closing(note))


def _formatted(text: str) -> Markup:
    if tokens := prose.parse(text := prose.legible(text)):
        return Markup(prose.html(tokens))
    return Markup('<p class="verbatim">{}</p>').format(text)


@cache
def _macros() -> Any:
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"legible": prose.legible, "formatted": _formatted}
    source = files(__package__).joinpath("page.html.jinja").read_text("utf-8")
    return environment.from_string(source, {"marks": MARKS}).module
