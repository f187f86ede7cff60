"""When a frame is painted early."""

from aep_tui.ui.terminal import frames


def test_a_request_is_painted_at_once_except_in_a_flood_of_them(monkeypatch):
    paced, hurried = frames.Frames(None), []
    monkeypatch.setattr(frames, "monotonic", lambda: now)
    monkeypatch.setattr(paced, "hurry", lambda: hurried.append(now))
    for now in (*range(100), 200):  # noqa: B007 (the clock reads it)
        paced.hurry_for_request()
    assert hurried == [*range(20), 200]
