"""Every action, declared once. Bindings, help, hints, the palette and the config come from here.

A view declares the action that opens it where it registers itself.
"""

from typing import NamedTuple

ANSWERING = "Answering"
YIELDING = {
    *("mark", "mark_all", "conversation", "changes", "results", "instruct"),
    *("compare", "share", "bookmark", "remove_bookmark", "bookmarks"),
    *("retry", "mouse", "see_all", "output"),
}
"""Actions whose keys were once free, and so give way to a config that has taken them."""


class Action(NamedTuple):
    id: str
    keys: str
    description: str
    group: str
    sends: bool = False
    """Whether it leads to a command, and so is absent from a viewer that cannot send."""


_GROUPS: dict[str, list[tuple[str, str, str] | tuple[str, str, str, bool]]] = {
    "Moving": [
        ("down", "down,j", "Down"),
        ("up", "up,k", "Up"),
        ("page_down", "pagedown,ctrl+f", "Page down"),
        ("page_up", "pageup,ctrl+b", "Page up"),
        ("top", "g,home", "Top"),
        ("bottom", "G,end", "Bottom, and follow a lone session"),
        ("fold", "space", "Fold or unfold"),
        ("left", "left,h", "Fold, or go to the parent"),
        ("right", "right,l", "Unfold, or go inside"),
        ("fold_all", "H", "Fold every session"),
        ("fold_auto", "L", "Go back to automatic folding"),
    ],
    "Looking": [
        ("inspect", "enter", "Inspect the row"),
        ("back", "escape", "Close, or clear search, narrowing or filter"),
        ("view", "v", "Next view"),
        ("retry", "ctrl+r", "Try a source again now"),
        ("raw", "r", "Raw events"),
        ("cause", "left_square_bracket", "Go to what caused this"),
        ("effect", "right_square_bracket", "Go to what this caused"),
        ("compare", "V", "Mark a run or session, to compare two"),
        ("sort", "s", "Sort by something else"),
        ("utc", "u", "Local time or UTC"),
        ("bookmark", "b", "Bookmark the row, with a note"),
        ("remove_bookmark", "ctrl+x", "Remove the row's bookmark"),
        ("copy", "y", "Copy the row's raw events"),
        ("save", "w", "Save the row's raw events to a file"),
        ("export", "W", "Export the session or run to a file"),
        ("export_filtered", "F", "Export what the filter shows to a file"),
        ("share", "S", "Share the session as a page"),
    ],
    "Finding": [
        ("search", "slash", "Search"),
        ("next_match", "n", "Next match"),
        ("previous_match", "N", "Previous match"),
        ("filter", "f", "Filter"),
        ("narrow", "o", "Only this session, or all again"),
        ("next_failure", "e", "Next failure"),
        ("previous_failure", "E", "Previous failure"),
        ("see_all", "U", "Clear what happened since you left"),
    ],
    "Agents": [
        ("attention", "a", "Go to the request here, or the oldest"),
        ("undismiss", "X", "Bring back dismissed requests"),
        ("instruct", "I", "Send the agent an instruction", True),
        ("cancel", "C", "Cancel the run or session", True),
        ("pause", "P", "Pause the session", True),
        ("resume", "R", "Resume the session", True),
    ],
    ANSWERING: [
        ("pick", "1,2,3,4,5,6,7,8,9", "Pick an option", True),
        ("next_choice", "right", "Next option", True),
        ("previous_choice", "left", "Previous option", True),
        ("toggle_choice", "space", "Tick or untick, in a form", True),
        ("words", "r", "Add words", True),
        ("send", "enter", "Send; in a form, on to the next field", True),
        ("next_field", "tab", "Next field", True),
        ("previous_field", "shift+tab", "Previous field", True),
        ("next_request", "down,j", "Next request"),
        ("previous_request", "up,k", "Previous request"),
        ("mark", "m", "Mark it, to answer several together", True),
        ("mark_all", "M", "Mark all that can be, or none", True),
        ("read_on", "pagedown", "Scroll the request down"),
        ("read_back", "pageup", "Scroll the request up"),
        ("locate", "o", "Show it in the tree"),
        ("dismiss", "x", "Dismiss it, here only"),
        ("leave", "escape", "Back to the tree"),
    ],
    "Time": [
        ("freeze", "z", "Freeze, or return to the present"),
        ("play", "p", "Play or pause"),
        ("step", "full_stop", "One event on"),
        ("step_back", "comma", "One event back"),
        ("next_run", "right_curly_bracket", "On to the next end of a run"),
        ("previous_run", "left_curly_bracket", "Back to the last end of a run"),
        ("next_mark", "m", "On to a failure, request or bookmark"),
        ("previous_mark", "M", "Back to a failure, request or bookmark"),
        ("start", "less_than_sign", "Start"),
        ("end", "greater_than_sign", "End"),
        ("faster", "plus,equals_sign", "Faster"),
        ("slower", "minus", "Slower"),
        ("go_to", "colon", "Go to a time or a percentage"),
    ],
    "Program": [
        ("help", "question_mark", "Help"),
        ("palette", "ctrl+p", "Command palette"),
        ("theme", "t", "Next theme"),
        ("mouse", "T", "Mouse off, to select text, or on again"),
        ("suspend", "ctrl+z", "Suspend"),
        ("quit", "q,ctrl+c", "Quit"),
    ],
}
ACTIONS = [Action(*row[:3], group, *row[3:]) for group, rows in _GROUPS.items() for row in rows]
