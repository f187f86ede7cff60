"""What a shared page tells, and what it keeps back."""

import hashlib
import json
import random
from base64 import b64encode

import pytest
from support.events import Agent, messy_fleet, tidy_fleet, view
from support.pages import Page, everywhere, mark, page_of, pieces_of

from aep_tui import private
from aep_tui.errors import UserError
from aep_tui.formats.edits import EDITS
from aep_tui.masking import mask_text
from aep_tui.model.eviction import Keep, evict
from aep_tui.pacing import finish
from aep_tui.query.sharing import events
from aep_tui.query.sharing.masker import Masker

FORMS = pytest.mark.parametrize("suffix", ["html", "md"])
TOKEN = "ghp_" + "aB3d" * 9
KEY_LINES = [b64encode(random.Random(n).randbytes(size)).decode() for n, size in enumerate([48, 9])]
KEY = "\n".join(["-----BEGIN PRIVATE KEY-----", *KEY_LINES, "-----END PRIVATE KEY-----\n"])


def two_runs():
    agent = Agent(clock=1_700_000_000)
    child = Agent("child", clock=agent.clock + 0.035)
    agent.emit("session.started", {"cwd": "/srv/shop"})
    agent.emit("run.started", {"prompt": "fix the login"}, run="r1")
    agent.call(args={"command": "pytest -q"})
    agent.end("failed", data={"error": {"message": "1 failed"}})
    child.emit("session.started", {"parent": {"session": "main", "run": "r1"}})
    spent = {"gen_ai.usage.input_tokens": 1000, "cost": {"total": 0.25, "currency": "USD"}}
    child.emit("run.finished", {"summary": "the child's finding", **spent}, run="c")
    agent.follow("answered", agent.ask("Drop it?"), {"answer": {"option": "deny"}, "by": "ana"})
    agent.emit("run.finished", {"summary": "It is fixed.", **spent}, run="r1")
    agent.emit("run.started", {"prompt": "now the docs"}, run="r2")
    return agent.events + child.events


def in_order(text, *parts):
    for part in parts:
        _, found, text = text.partition(part)
        assert found, part


@FORMS
def test_it_tells_the_session_in_order_under_its_totals(suffix):
    in_order(
        page_of(view(two_runs()), suffix).text,
        *("fix the login", "shop", "2023-11-14 22:13 UTC", "2,000 in", "$0.50", "Run 1"),
        *("pytest -q", "failed", "1 failed", "Subagent", "the child's finding"),
        *("by ana", "Drop it?", "deny", "It is fixed.", "Run 2", "now the docs"),
    )


def test_html_folds_calls_and_subagents_and_allows_only_its_own_style():
    page = page_of(view(two_runs()), "html")
    assert [w for w in ("1 failed", "finding", "fixed.") if "details" in page.around(w)] == [
        "1 failed",
        "finding",
    ]
    style = next(text for text, tags in page.texts if "style" in tags)
    digest = b64encode(hashlib.sha256(style.encode()).digest()).decode()
    assert f"default-src 'none'; style-src 'sha256-{digest}';" in page.source


def test_a_run_leaves_out_the_others_and_their_bookmarks():
    viewer = view(told := two_runs())
    mark(viewer, told[2], "a note on the first")
    text = page_of(viewer, "html", run="r2").text
    assert "now the docs" in text
    assert not any(words in text for words in ("pytest", "finding", "a note"))


@FORMS
def test_it_is_of_the_moment_at_which_it_began(suffix):
    viewer = view(two_runs())
    viewer.playhead.go(3)
    viewer.catch_up()
    first = next(pieces := pieces_of(viewer, suffix))
    viewer.playhead.go(9)
    viewer.catch_up()
    text = Page(b"".join([first, *pieces]).decode(), suffix).text
    in_order(text, "pytest -q", "running")
    assert not any(words in text for words in ("1 failed", "finding", "fixed.", "$0."))


@pytest.mark.parametrize("seed", range(6))
def test_every_call_of_a_messy_session_is_there_once(seed):
    viewer = view(messy_fleet(seed))
    moment, top = viewer.moment, viewer.store.sessions[0]
    family = map(moment.rows, [top, *moment.hierarchy.descendants(top)])
    calls = sum(run.totals[0] for rows in family for run in (rows.outside, *rows.runs))
    assert page_of(viewer, "html").elements.count(("details", {"class": "row call"})) == calls


def test_history_that_is_dropped_meanwhile_gives_no_page():
    viewer = view(tidy_fleet(10, 5))
    for _ in zip(range(6), pieces := pieces_of(viewer, "html"), strict=False):
        pass
    finish(evict(viewer.store, Keep(events=20)))
    with pytest.raises(UserError, match="dropped"):
        list(pieces)


@FORMS
def test_a_bookmark_is_listed_and_stands_before_its_row(suffix):
    viewer = view(told := two_runs())
    mark(viewer, told[3], "look *here*")
    mark(viewer, told[-1], "and there")
    mark(viewer, told[-3], "on a run")
    page = page_of(viewer, suffix)
    in_order(page.text, "Run 2", "Run bookmark on a run", "now the docs")
    in_order(page.text, "Bookmarks", "look *here*", "and there", "Run 1", "look *here*", "pytest")
    in_order(page.text, "Subagent", "and there", "finding")
    links = {given["href"][1:] for tag, given in page.elements if tag == "a"}
    assert links <= {given.get("id") for _, given in page.elements}


@FORMS
def test_a_long_result_is_masked_before_it_is_cut_and_says_so(suffix):
    agent = Agent()
    agent.call()
    agent.end(data={"result": "x" + f" {TOKEN}" * 3000 + " z" * 50_000 + " the end"})
    text = page_of(view(agent.events), suffix).text
    in_order(text, "characters left out", "the end", "with 3,000 secrets masked")
    assert "ghp" not in text


@FORMS
@pytest.mark.parametrize("secret", [f" {TOKEN}", f" {KEY}"], ids=["token", "key"])
def test_a_secret_is_masked_wherever_it_is(secret, suffix):
    masked = page_of(everywhere(secret), suffix).text
    assert not any(part in masked for part in ("aB3d", *(line[:8] for line in KEY_LINES)))
    assert secret.strip() in page_of(everywhere(secret), suffix, masker=Masker(False)).text


@FORMS
def test_a_secret_that_only_its_key_or_its_end_tells_is_masked_and_counted_once(suffix):
    agent = Agent()
    agent.emit("run.started", {"prompt": f"db://me:{'hunter2' * 30}@db".rjust(490)}, run="r1")
    call = agent.call("login", args={"password": "hunter two", "user": "ana"})
    answer = {"answer": {"values": {"db_password": "hunter three"}}}
    agent.follow("answered", agent.ask(kind="form"), answer)
    mark(viewer := view(agent.events), call, "")
    text = page_of(viewer, suffix).text
    assert "hunter" not in text
    assert "with 3 secrets masked" in text


@FORMS
def test_changes_are_counted_as_they_were_and_shown_masked(suffix):
    def write(path, old, new):
        agent.call("apply", args={"path": path})
        edit = {"path": path, "kind": "update", "old": old, "new": new}
        agent.end(name="apply", data={EDITS: [edit]})

    agent = Agent()
    write("/app.env", "DEBUG=1\nDB_PASSWORD=hunter2\n", "DEBUG=1\nDB_PASSWORD=hunter3\n")
    write("/id.pem", KEY, KEY.replace(KEY_LINES[1], "hunter4hunter4"))
    text = page_of(view(agent.events), suffix).text
    in_order(text, "2 files +2 −2", "through the shell", "/app.env", "+1 −1")
    in_order(text, " DEBUG=1\n-DB_PASSWORD=********\n+DB_PASSWORD=********\n", "-********\n+*")
    assert not any(part in text for part in ("hunter", *KEY_LINES))


def streamed(*pieces):
    agent = Agent()
    for piece in pieces:
        agent.emit("stream.delta", {"text": piece}, run="r1", subject="m")
    return agent.events


@FORMS
def test_a_secret_split_among_deltas_is_masked(suffix):
    text = page_of(view(streamed("Use ", TOKEN[:35], TOKEN[35:], " now")), suffix).text
    assert "Use ******** now" in text


def test_so_it_is_in_events_whatever_their_order():
    viewer, masker = view(streamed("Use ", TOKEN[:9], TOKEN[9:], " it", " now")[::-1]), Masker()
    lines = b"".join(events.lines(viewer.store.journal, range(5), masker)).splitlines()
    texts = [json.loads(line)["data"]["text"] for line in reversed(lines)]
    assert (texts, masker.secrets) == (["Use ", "********", "", " it", " now"], 1)


def test_a_value_on_the_next_line_of_a_diff_is_masked():
    assert mask_text("+password: |\n+  hunter2\n") == ("+password: |\n+  ********\n", 1)


def test_withheld_content_is_said_to_be():
    agent = Agent()
    agent.emit("tool.requested", {"tool": {"name": "Bash"}}, run="r1", capture="metadata")
    assert "arguments withheld" in page_of(view(agent.events), "md").text


def test_a_file_that_fails_midway_leaves_nothing_and_replaces_nothing(tmp_path):
    (folder := tmp_path / "out").mkdir()
    (path := folder / "a.md").write_text("earlier")

    def write():
        with private.whole(path, replace=True) as file:
            file.write(b"half")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write()
    assert {one.name: one.read_text() for one in folder.iterdir()} == {"a.md": "earlier"}
