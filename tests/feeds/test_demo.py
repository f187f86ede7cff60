"""The demo is the first thing that anybody sees."""

from pathlib import Path

from support.running import on_screen, until

from aep_tui.config import Config
from aep_tui.feeds.demo import cast
from aep_tui.feeds.demo.feed import Demo
from aep_tui.query.alerting.wishes import Wishes
from aep_tui.query.budget import Budget

STATES = "waiting paused looping stuck running idle unknown gone done failed cancelled"


def line_of(person, title):
    return next(line for line in person.text.split("\n") if title in line)


async def go_to(person, title):
    await person.press("home")
    for _ in cast.OPENING:
        if title not in person.cursor_line:
            await person.press("down")


async def test_its_first_screen_has_every_state_and_its_past_is_past():
    async with on_screen(Demo()) as person:
        await person.sees("2 Deny")
        shown = {line_of(person, part.role.title)[4:].split()[0] for part in cast.OPENING}
        assert shown == set(STATES.split())
        for words in ("2/5 Run the suite", "alembic upgrade ×7", "billing@db-2", "web · deps"):
            assert words in person.text
        assert "~$" in line_of(person, "bump dependencies")
        assert " $" in line_of(person, "migrate the invoices")
        assert " 2h " in line_of(person, "speed up the importer")
        assert all(abs(session.skew or 0) < 60 for session in person.intake.store.sessions)
        assert not person.intake.store.skipped.count


async def test_the_paused_agent_resumes_and_the_looping_one_is_cancelled():
    async with on_screen(Demo()) as person:
        await go_to(person, "rotate the signing keys")
        await person.waits_until_calm()
        await person.press("R", "y")
        await until(lambda: "running" in line_of(person, "rotate the signing keys"))
        await go_to(person, "migrate the invoices")
        await person.waits_until_calm()
        await person.press("C", "y")
        await until(lambda: "cancelled" in line_of(person, "migrate the invoices"))


async def test_a_session_over_budget_is_marked_in_the_table():
    config = Config(Path("config.toml"), alerts=Wishes(budget=Budget(cost=0.9, context=0.9)))
    async with on_screen(Demo(), config=config) as person:
        await person.sees("!91%")
        assert "!$" in line_of(person, "migrate the invoices")
        assert "!" not in line_of(person, "bump dependencies")
