"""A folder of transcripts that is named is listed from the index too."""

from support.shared import AEP_TUI
from support.terminal import Terminal
from support.transcripts import conversation, write


def test_no_session_of_a_named_folder_is_dropped(project):
    for number in range(20):
        write(project, number, conversation(f"s{number}", f"task {number} " + "x" * 999))
    with Terminal(AEP_TUI, project, "--keep", 40, size=(120, 50)) as terminal:
        terminal.wait_for(lambda screen: all(f"task {n} " in screen for n in range(20)))
        assert "dropped" not in terminal.text()
