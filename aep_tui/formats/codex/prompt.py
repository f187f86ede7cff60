"""Codex's permission prompts. It shows none of its own until the hook returns."""

import shlex

from aep_tui.formats.prompt import Prompt
from aep_tui.protocol.event import Record, dig


class CodexPrompt(Prompt):
    settings = "~/.codex/hooks.json. Then trust it with /hooks"

    def __init__(self, given: Record) -> None:
        super().__init__(given)
        self.session = str(given.get("agent_id") or self.session)

    def is_about(self, tool: str, arguments: object) -> bool:
        """Its hooks use Claude Code's names, so a command or a patch is known by its text."""
        command = self.input.get("command")
        if not isinstance(command, str):
            return arguments == self.input
        texts = [dig(arguments, key) for key in ("cmd", "command", "input")]
        argv = next((text for text in texts if isinstance(text, list) and text), None)
        return command in texts + ([argv[-1], shlex.join(map(str, argv))] if argv else [])
