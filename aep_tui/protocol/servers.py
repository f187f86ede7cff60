"""Events that came from another machine, whose name we put before their `source`.

Ids and session names are unique only within a source, and every machine's transcripts have the same
one. With the name there, machines stay apart wherever their events go, a recording included.
"""

import re
from urllib.parse import quote

import msgspec

from aep_tui.protocol import codec
from aep_tui.protocol.event import PROMPT_MARK, SCRIPT_MARK, host_of

LINK_LOST = "link lost"
"""Why a far hook's request was closed, when that was our doing."""

_SCHEME = "ssh://"
_HOOK = re.compile(rf".*(?:{PROMPT_MARK}|{SCRIPT_MARK})[0-9a-f]{{12}}")
_attributes = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode


def source_on(server: str, source: str) -> str:
    """As in `ssh://build-1/aep://transcript/agent/bot`."""
    return f"{_SCHEME}{quote(server, safe='@:')}/{source}" if server else source


def server_of(source: str) -> str:
    """Empty for what was read on this machine."""
    return host_of(source) if source.startswith(_SCHEME) else ""


def own_source(source: str) -> str:
    """As its emitter wrote it."""
    while source.startswith(_SCHEME):
        source = source.removeprefix(_SCHEME).partition("/")[2]
    return source


def asker_of(source: str) -> str:
    """A hook's name is random, so it is the same by whichever link it asks, or asks again."""
    hook = _HOOK.match(source)
    return own_source(hook[0]) if hook else source


def with_source(line: bytes, source: str) -> bytes:
    """The same event. Its other attributes keep their bytes, where they are strict JSON."""
    try:
        return msgspec.json.encode(_attributes(line) | {"source": source})
    except (*codec.REFUSALS, UnicodeError):
        return codec.encode(codec.parse(line) | {"source": source})


def line_beside(source: str, line: bytes) -> bytes:
    """An event of ours, as one of the machine that `source` is on."""
    server = server_of(source)
    return with_source(line, source_on(server, codec.decode(line).source)) if server else line
