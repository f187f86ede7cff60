"""What became of an instruction, in words."""

from aep_tui.model.reading.instructions import Fate, Instruction
from aep_tui.protocol.commands import explain
from aep_tui.text import one_line


def told(instruction: Instruction, now: float) -> str:
    fate, reply = instruction.fate(now), instruction.reply
    if reply and fate in (Fate.REJECTED, Fate.REFUSED, Fate.DROPPED):
        return f"{fate}: {one_line(explain(reply.event.data.reason or ''), 80)}"
    return fate
