"""Decisions in a private file for an auditor: CSV for a spreadsheet, or a line of JSON each."""

import csv
import io
import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from msgspec.structs import asdict

from aep_tui.masking import mask_json
from aep_tui.model.reading.headline import main_argument
from aep_tui.pacing import Pacer
from aep_tui.protocol import codec
from aep_tui.protocol.event import Record, format_time
from aep_tui.query.audit.entry import Entry
from aep_tui.query.sharing.files import new_file
from aep_tui.text import safe, safe_json

Form = Literal["csv", "jsonl"]

_COMMANDS = {"arguments": "command", "next_arguments": "next_command"}
_LEFT_OUT = ("call_state", "run_state", "next_arguments")
_LONGEST_TITLE = 120
# Where semicolons part the cells, a spreadsheet also starts one after each, and after a line feed.
_BEFORE_A_FORMULA = re.compile(r'(^\s*+|[;\n]"*+)(?=[-=+@\uff0b\uff0d\uff1d\uff20])')


async def save(entries: Iterable[Entry], form: Form) -> tuple[Path, int, int]:
    """Returns the file, how many decisions are in it, and how many secrets were masked."""
    saved, secrets, pacer = 0, 0, Pacer()
    with new_file("decisions", form) as file:
        for entry in entries:
            record, masked = _record(entry)
            if form == "csv" and not saved:  # without the mark, Excel does not take it for UTF-8
                file.write("\ufeff".encode() + _row(record.keys()))
            file.write(
                _row(record.values()) if form == "csv" else safe_json(codec.encode(record)) + b"\n"
            )
            saved, secrets = saved + 1, secrets + masked
            await pacer.breathe()
    return file.path, saved, secrets


def _record(entry: Entry) -> tuple[Record, int]:
    """Masked before anything is cut or joined, which could hide a secret's shape or name."""
    line, secrets = mask_json(codec.encode(asdict(entry)))
    record: Record = {}
    for name, value in codec.parse(line).items():
        if name in _COMMANDS:
            record[_COMMANDS[name]] = main_argument(value) or None
        if name.endswith("_at") and value is not None:
            value = format_time(value)
        if name not in _LEFT_OUT:
            record[name] = (
                (value[:_LONGEST_TITLE] if name == "title" else value) if value != "" else None
            )
    return record, secrets


def _row(values: Iterable[object]) -> bytes:
    csv.writer(row := io.StringIO(), quoting=csv.QUOTE_ALL).writerow(map(_cell, values))
    return row.getvalue().encode()


def _cell(value: object) -> str:
    if value is None or value == []:
        return ""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return _BEFORE_A_FORMULA.sub(r"\1'", safe(text))
