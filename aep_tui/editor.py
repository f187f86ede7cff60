"""A line of text being typed.

Textual's `Input` takes characters through its message queue and editing keys through bindings,
so keys that arrive together can be applied out of order. An answer must be exactly what was typed.
"""


class Editor:
    def __init__(self, text: str = "") -> None:
        self.text = text
        self.cursor = len(text)

    def insert(self, text: str) -> None:
        self._replace(self.cursor, self.cursor, text)

    def press(self, key: str, character: str | None) -> bool:
        """Apply a key as a shell would, and say whether it was one for editing."""
        cursor, end = self.cursor, len(self.text)
        match key:
            case "left" | "right":
                self.cursor = min(max(cursor + (1 if key == "right" else -1), 0), end)
            case "home" | "ctrl+a":
                self.cursor = 0
            case "end" | "ctrl+e":
                self.cursor = end
            case "backspace":
                self._replace(max(cursor - 1, 0), cursor)
            case "delete":
                self._replace(cursor, cursor + 1)
            case "ctrl+u":
                self._replace(0, cursor)
            case "ctrl+k":
                self._replace(cursor, end)
            case "ctrl+w":
                self._replace(self.text[:cursor].rstrip().rfind(" ") + 1, cursor)
            case _ if character and character.isprintable():
                self.insert(character)
            case _:
                return False
        return True

    def _replace(self, start: int, stop: int, text: str = "") -> None:
        self.text = self.text[:start] + text + self.text[stop:]
        self.cursor = start + len(text)
