"""Talking to the terminal itself: its title, and the desktop's notifications."""

import os

from aep_tui.text import one_line


def title(waiting: int) -> str:
    return f"\x1b]2;{f'({waiting}) ' if waiting else ''}aep-tui\x07"


def notification(sentence: str) -> str:
    """The terminal shows it, so it works through SSH."""
    words = one_line(sentence, 100).replace(";", ",")
    wants_777 = (
        os.environ.get("TERM", "").startswith(("foot", "rxvt")) or "VTE_VERSION" in os.environ
    )
    sequence = (
        f"\x1b]777;notify;aep-tui;{words}\x07" if wants_777 else f"\x1b]9;aep-tui: {words}\x07"
    )
    if "TMUX" in os.environ:
        return "\x1bPtmux;" + sequence.replace("\x1b", "\x1b\x1b") + "\x1b\\"
    return sequence
