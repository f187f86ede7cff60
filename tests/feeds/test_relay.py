"""Against the protocol's reference relay."""

import asyncio
import json
import signal
import subprocess
import sys

import pytest
from aiohttp import web
from support.events import EVERY_FIELD, Agent, jsonl, tidy_fleet, totals
from support.running import cli, holding, on_screen, summary, until, watching
from support.servers import TOKEN, Cable, Emitter, free_port
from support.shared import AEP_TUI, TOOLS
from support.terminal import Terminal

from aep_tui.control.outbox import Phase
from aep_tui.control.rules import Blocked
from aep_tui.errors import UserError
from aep_tui.feeds.files.feed import Files
from aep_tui.feeds.intake import FeedState
from aep_tui.feeds.relay import link
from aep_tui.feeds.relay.feed import Relay

WITH_TOKEN = {"AEP_TOKEN": TOKEN}


async def answer(intake, agent, request, option="allow"):
    session = next(s for s in intake.store.sessions if s.source == agent.source)
    attempt = intake.outbox.prepare(session, request["id"], {"option": option})
    await intake.outbox.deliver_answer(attempt, request["id"])
    return attempt


async def acknowledge(emitter, agent, count=1):
    await until(lambda: len(emitter.commands) == count)
    await emitter.send(agent.accept(emitter.commands[-1]))


async def answerable(intake, agent, request):
    def is_so():
        try:
            session = next(s for s in intake.store.sessions if s.source == agent.source)
            intake.outbox.check(session, request["id"])
        except (Blocked, StopIteration):
            return False
        return True

    await until(is_so)


def test_a_2_enter_reaches_an_agent_built_on_the_official_sdk(relay):
    command = [sys.executable, "-B", TOOLS / "sdk_agent.py", relay.url, TOKEN]
    with (
        Terminal(AEP_TUI, relay.url, env=WITH_TOKEN) as terminal,
        subprocess.Popen(command, stdout=subprocess.PIPE) as agent,
    ):
        terminal.wait_for(r"(?s)Allow Bash\?.*2 Deny *\n a attention")
        terminal.type("a", "2", "\r")
        report = json.loads(agent.communicate(timeout=20)[0])
        terminal.wait_for("nobody needs you")
    assert [a["answer"] for a in report["answers"]] == [{"option": "deny"}]
    assert TOKEN.encode() not in terminal.output


async def test_a_backlog_of_60000_events_arrives_whole_even_to_a_slow_reader(relay):
    events = tidy_fleet(400, 72)
    relay.post(events)

    async def stutter(cable):
        while True:
            cable.flowing.clear()
            await asyncio.sleep(0.02)
            cable.flowing.set()
            await asyncio.sleep(0.02)

    async with Cable(relay.port) as cable, on_screen(Relay(cable.url, TOKEN), wait=False) as person:
        stuttering, shown = asyncio.create_task(stutter(cable)), []
        await until(
            lambda: (
                shown.extend(person.screen.cards.pending)
                or person.intake.feeds[0].state is FeedState.LIVE
            ),
            90,
        )
        stuttering.cancel()
        assert (len(events), shown) == (60_000, [])
        assert totals(person.intake.store) == totals(events)


def test_summary_of_one_huge_session_with_a_huge_event(relay):
    events = tidy_fleet(1, 4000, words="x" * 1500)
    events[50]["data"]["result"] = "y" * 12_000_000
    for start in range(0, len(events), 1000):
        relay.post(events[start : start + 1000])
    assert summary(relay.url, env=WITH_TOKEN) == totals(events)


def test_what_the_relay_dropped_while_we_were_stopped_is_fetched_again(relay):
    events = tidy_fleet(120, 60, words="x" * 1200)
    relay.post(events[:100])
    with Terminal(AEP_TUI, relay.url, env=WITH_TOKEN) as terminal:
        terminal.wait_for("100 events +LIVE")
        terminal.process.send_signal(signal.SIGSTOP)
        relay.post(events[100:])
        terminal.process.send_signal(signal.SIGCONT)
        terminal.wait_for(rf"nobody needs you(?! · . running).* {len(events):,} events +LIVE", 60)


async def test_after_an_outage_old_sessions_resume_and_new_ones_appear(relay):
    events = tidy_fleet(3, 5)
    relay.post(events[:8])
    async with Cable(relay.port) as cable, watching(feed := Relay(cable.url, TOKEN)) as intake:
        await holding(intake, 8)
        cable.cut()
        await until(lambda: feed.state is FeedState.RETRYING)
        relay.post(events[8:])
        await cable.plug()
        await holding(intake, len(events))
        assert (totals(intake.store), list(intake.notices)) == (totals(events), [])


@pytest.mark.parametrize("limit", [{"AEP_BUFFER": 5}, {"AEP_MAX_SESSIONS": 1}])
async def test_history_that_is_gone_for_good_is_said_to_be(start_relay, limit):
    relay, events = start_relay(**limit), tidy_fleet(1, 10) + tidy_fleet(2, 0, first=1)[:1]
    relay.post(events[:4])
    async with Cable(relay.port) as cable, watching(Relay(cable.url, TOKEN)) as intake:
        await holding(intake, 4)
        cable.cut()
        relay.post(events[4:])
        await cable.plug()
        assert (
            "history of s0; that part is gone for good" in (await until(lambda: intake.notices))[0]
        )


async def test_a_connection_that_has_gone_silent_is_noticed(relay, monkeypatch):
    monkeypatch.setattr(link, "SILENCE_SECONDS", 0.3)
    async with Cable(relay.port) as cable, watching(feed := Relay(cable.url, TOKEN)):
        await until(lambda: feed.state is FeedState.LIVE)
        cable.flowing.clear()
        await until(lambda: feed.state is FeedState.RETRYING)
        assert feed.detail == "the relay has gone silent"


async def test_a_request_first_read_from_a_file_is_answered_through_the_relay(relay, tmp_path):
    agent = Agent()
    (log := tmp_path / "log.jsonl").write_bytes(jsonl([request := agent.ask()]))
    async with (
        watching(Files([str(log)]), Relay(relay.url, TOKEN)) as intake,
        Emitter(relay.url, agent) as emitter,
    ):
        await holding(intake, 1)
        with pytest.raises(Blocked):
            await answer(intake, agent, request)
        await emitter.send(request)
        await answerable(intake, agent, request)
        attempt, _ = await asyncio.gather(
            answer(intake, agent, request), acknowledge(emitter, agent)
        )
        assert attempt.phase is Phase.ACCEPTED


async def test_an_event_that_makes_the_relay_hang_up_does_not_stop_an_answer(relay):
    agent = Agent()
    async with Emitter(relay.url, agent) as emitter:
        await emitter.send(agent.end(data={"result": "x" * 20_000_000}), request := agent.ask())
        async with watching(Relay(relay.url, TOKEN)) as intake:
            await answerable(intake, agent, request)
            attempt, _ = await asyncio.gather(
                answer(intake, agent, request), acknowledge(emitter, agent)
            )
            assert attempt.phase is Phase.ACCEPTED


async def test_a_lost_acknowledgement_is_retried_under_the_same_id(relay, monkeypatch):
    monkeypatch.setattr("aep_tui.feeds.relay.channel._REFUSAL_SECONDS", 0.1)
    agent = Agent()
    async with (
        watching(Relay(relay.url, TOKEN)) as intake,
        Emitter(relay.url, agent, window=2) as emitter,
    ):
        await emitter.send(request := agent.ask())
        await answerable(intake, agent, request)
        attempt, _ = await asyncio.gather(
            answer(intake, agent, request), acknowledge(emitter, agent, 2)
        )
        assert (attempt.phase, emitter.commands[0]) == (Phase.ACCEPTED, emitter.commands[1])
        await until(lambda: not intake.feeds[0]._channel.refusals)


async def test_one_session_name_on_two_relays_is_answered_on_the_right_one(start_relay):
    relays, agents = [start_relay(), start_relay(token="other")], [Agent(host="a"), Agent(host="b")]
    async with (
        watching(*(Relay(relay.url, relay.token) for relay in relays)) as intake,
        Emitter(relays[0].url, agents[0]) as first,
        Emitter(relays[1].url, agents[1], "other") as second,
    ):
        await first.send(agents[0].ask())
        await second.send(request := agents[1].ask())
        await holding(intake, 2)
        await answerable(intake, agents[1], request)
        await asyncio.gather(answer(intake, agents[1], request), acknowledge(second, agents[1]))
        await first.send()
        assert (len(first.commands), len(second.commands)) == (0, 1)


@pytest.mark.parametrize("is_seen", [True, False])
async def test_a_namesake_that_took_over_on_one_relay_gets_nothing(relay, is_seen):
    asker, namesake = Agent(host="a"), Agent(host="b")
    async with watching(Relay(relay.url, TOKEN)) as intake:
        async with Emitter(relay.url, asker) as emitter:
            await emitter.send(request := asker.ask())
            await answerable(intake, asker, request)
            attempt = intake.outbox.prepare(
                intake.store.sessions[0], request["id"], {"option": "allow"}
            )
        async with Emitter(relay.url, namesake) as emitter:
            if not is_seen:  # as if the relay had dropped its events on their way to us
                await intake.feeds[0]._channel.live.send({"type": "unsubscribe", "id": "live"})
            await emitter.send(namesake.emit("progress.status"))
            await intake.outbox.deliver_answer(attempt, request["id"])
            await emitter.send()
            assert (attempt.phase, emitter.commands) == (Phase.REFUSED, [])


async def test_a_claimant_of_another_agent_or_no_token_blocks_an_answer(start_relay):
    relay, agent = start_relay(), Agent()
    async with (
        watching(Relay(relay.url, TOKEN)) as intake,
        Emitter(relay.url, Agent(agent="proxy")) as emitter,
    ):
        await emitter.send(request := agent.ask())
        await holding(intake, 1)
        await intake.feeds[0]._channel.refresh("main")
        with pytest.raises(Blocked, match="Another connection"):
            await answer(intake, agent, request)
    (relay := start_relay(token=None)).post([request])
    async with watching(Relay(relay.url, None)) as intake:
        await holding(intake, 1)
        with pytest.raises(Blocked, match="Commands need a token"):
            await answer(intake, agent, request)


async def test_a_forms_round_trip_with_every_field_type(relay):
    agent = Agent()
    async with Emitter(relay.url, agent) as emitter:
        await emitter.send(request := agent.ask(kind="form", options=None, fields=EVERY_FIELD))
        async with on_screen(Relay(relay.url, TOKEN)) as person:
            await person.press("a", "x", "enter", "2", "full_stop", "5", "enter", "2", "enter")
            await person.press("r", "m", "y", "enter", "3", "1", "2", "2", "tab", "enter")
            await acknowledge(emitter, agent)
            values = {"name": "x", "size": 2.5, "fast": False, "db": "my", "zones": ["a", "c"]}
            assert emitter.commands[0]["data"] == {"answer": {"values": values}}
            await emitter.send(agent.follow("answered", request, emitter.commands[0]["data"]))
            await person.sees("nobody needs you")


async def test_cancel_and_pause_are_offered_only_where_the_roster_accepts_them(relay):
    agent = Agent()
    async with Emitter(relay.url, agent, accepts=["control.cancel", "control.pause"]) as emitter:
        await emitter.send(agent.call())
        async with on_screen(Relay(relay.url, TOKEN), size=(160, 40)) as person:
            await person.sees("C cancel  P pause  ? help")
            await person.press("R")
            await person.sees("No roster says that this agent accepts control.resume")
            await person.press("C", "enter", "P", "y")
            await until(lambda: emitter.commands)
            await emitter.send(
                agent.emit(
                    "control.rejected", {"reason": "refused"}, cause=emitter.commands[0]["id"]
                )
            )
            await person.sees("the agent declined")
            await person.press("g", "down", "C")
            await person.sees("Cancel run r1 of bot main on host-a?")
            await person.press("y")
            await acknowledge(emitter, agent, 2)
    assert [(c["type"], c.get("run"), c["data"]) for c in emitter.commands] == [
        ("control.pause", None, {}),
        ("control.cancel", "r1", {"scope": "run"}),
    ]


@pytest.mark.parametrize(
    ("reply", "status"), [("control.accepted", 0), ("control.rejected", 3), (None, 4)]
)
async def test_respond_exits_with_what_the_agent_said(relay, reply, status):
    agent = Agent()
    async with Emitter(relay.url, agent, window=5 if reply else 0.3) as emitter:
        await emitter.send(request := agent.ask())
        script = asyncio.create_task(
            asyncio.to_thread(
                cli, "respond", relay.url, request["id"], "--option", "deny", env=WITH_TOKEN
            )
        )
        await until(lambda: emitter.commands)
        if reply:
            await emitter.send(
                agent.emit(reply, {"reason": "busy"}, cause=emitter.commands[0]["id"])
            )
        assert (await script).returncode == status


def test_each_relay_has_its_own_token_and_aep_token_serves_only_a_lone_one(start_relay, home):
    one, two = start_relay(), start_relay(token="second")
    one.post(tidy_fleet(1, 1))
    two.post(tidy_fleet(1, 1, first=1))
    assert "needs a token" in cli("summary", one.url, two.url, env=WITH_TOKEN).err
    (home / "token").write_text("second\r\n")
    assert summary(two.url, "--token-file", home / "token")["sessions"] == 1
    (home / "config.toml").write_text(
        f'[sources.one]\naddress = "{one.url}"\ntoken_env = "ONE"\n'
        f'[sources.two]\naddress = "{two.url}"\ntoken_file = "~/token"\n'
    )
    env = {"AEP_TUI_CONFIG": str(home / "config.toml"), "ONE": TOKEN}
    assert summary("one", two.url, env=env)["sessions"] == 2


def test_a_refused_token_ends_the_screen_with_one_sentence(relay):
    with Terminal(AEP_TUI, relay.url, env={"AEP_TOKEN": "wrong-one"}) as terminal:
        terminal.wait_for("aep-tui: .* refused the token")
        assert terminal.process.wait(5) == 1
    assert b"wrong-one" not in terminal.output


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (
            lambda other: web.Response(status=302, headers={"Location": f"{other}/events"}),
            "redirects",
        ),
        (
            lambda other: web.json_response({"endpoints": {"socket": f"{other}/socket"}}),
            "another origin",
        ),
        (
            lambda other: web.json_response({"endpoints": {"stream": "/stream"}}),
            "no event stream answers",
        ),
        (lambda other: web.Response(text="hello"), "not an AEP endpoint"),
    ],
)
async def test_discovery_never_takes_the_token_to_another_origin(reply, words):
    ports, visits = (free_port(), free_port()), []

    async def handle(request):
        visits.append(request.url.port)
        return reply(f"http://127.0.0.1:{ports[1]}")

    await (runner := web.ServerRunner(web.Server(handle))).setup()
    for port in ports:
        await web.TCPSite(runner, "127.0.0.1", port).start()
    done = await asyncio.to_thread(cli, "summary", f"http://127.0.0.1:{ports[0]}", env=WITH_TOKEN)
    await runner.cleanup()
    assert (words in done.err, TOKEN in done.err, set(visits)) == (True, False, {ports[0]})


def test_a_token_leaves_loopback_only_over_tls():
    for address in ("http://relay.invalid", "ws://127.0.0.1.invalid:8787"):
        with pytest.raises(UserError, match="unencrypted"):
            Relay(address, TOKEN)
    assert Relay("https://relay.invalid", TOKEN).label == "relay.invalid"
    done = cli("summary", f"http://127.0.0.1:1/?access_token={TOKEN}")
    assert (done.returncode, TOKEN in done.err) == (1, False)
