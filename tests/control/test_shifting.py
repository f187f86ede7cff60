"""Rule 9 while things move: keys that were planned on the screen as it stood answer nothing."""

import pytest
from support.queues import answered, asking, fleet, send
from support.running import on_screen, until

from aep_tui.control import sight
from aep_tui.query.finding.filter import Filter


@pytest.fixture(autouse=True)
def slow_to_react(monkeypatch):
    """So that no key comes late enough to count, however busy the machine."""
    monkeypatch.setattr(sight, "REACTION_SECONDS", 60)


@pytest.mark.parametrize(
    ("before", "after", "meant"),
    [
        (["a"], ["down"], {}),
        (["a"], ["2", "enter"], {"s0": "deny"}),
        (["g"], ["down", "a"], {}),
    ],
)
async def test_9_keys_for_the_next_line_do_not_answer_the_one_that_took_its_place(
    before, after, meant
):
    agents, wire = fleet(3)
    async with on_screen(wire) as person:
        await person.press("H", *before)
        await wire.emit(agents[1].follow("timeout", agents[1].request))
        await person.sees("Attention (2)")
        await person.press(*after)
        await person.rest()
        await person.sees("$ make job02")
        await send(person, "1")
        assert answered(wire) == meant


async def test_9_neither_an_arrival_at_the_end_nor_our_own_answers_cost_a_key():
    agents, wire = fleet(2)
    async with on_screen(wire) as person:
        await person.press("a")
        await send(person, "1")
        await wire.emit(agents[0].follow("resolved", agents[0].request), *asking(2).events)
        await person.sees("job02")
        await send(person, "1")
        await send(person, "2")
        assert answered(wire) == {"s0": "allow", "s1": "allow", "s2": "deny"}


async def test_9_a_row_that_comes_back_under_the_cursor_does_not_take_the_keys():
    agents, wire = fleet(2)
    async with on_screen(wire, filter=Filter("state:waiting")) as person:
        await person.press("H", "g", "down")
        await person.sees("$ make job01")
        await wire.emit(agents[1].follow("timeout", agents[1].request))
        await person.sees("$ make job00")
        sight.REACTION_SECONDS = 0
        await person.press("u")  # by now that has been noticed
        sight.REACTION_SECONDS = 60
        await wire.emit(agents[1].ask("Drop the table?"))
        await until(lambda: person.screen.cards.shown.ask.session.name == "s1")
        await person.waits_until_calm()
        await person.press("a")
        await send(person, "1")
        assert not wire.sent


async def test_16_marking_all_does_not_hurry_in_one_that_has_only_just_come():
    async with on_screen(wire := fleet(2)[1]) as person:
        await person.press("a")
        await wire.emit(*asking(2).events)
        await person.sees("Attention (3)")
        await person.press("M", "enter")
        await send(person, "1")
        assert not wire.sent


async def test_16_after_a_slip_from_j_to_m_answers_for_the_next_cards_are_not_one_for_many():
    async with on_screen(wire := fleet(3)[1]) as person:
        await person.press("a", "m", "1", "enter", "1", "enter")
        await person.rest()
        assert not wire.sent
        await person.sees("Some are marked")
