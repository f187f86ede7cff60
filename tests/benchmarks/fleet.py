"""Many machines over a real sshd: the viewer's load, a request's delay, and a reconnect's cost."""

import asyncio
import os
import shutil
import signal
import socket
import statistics
import threading
import time

from support.events import Agent, jsonl
from support.running import until, wait_until, watching
from support.servers import Cable, Group
from support.shared import AEP_TUI
from support.sshd import Sshd
from support.terminal import Terminal
from support.transcripts import conversation, write

from aep_tui.feeds.intake import FeedState
from aep_tui.feeds.ssh.feed import Ssh
from benchmarks.harness import print_table

_HOSTS, _RATE, _SECONDS, _REQUESTS = 20, 50, 10, 10


def main(history):
    """`history` is a home folder with transcripts, which is only read. None leaves that out."""
    with Group() as group:
        sshd = group.add(Sshd(shutil.which("sshd", path="/usr/sbin"), shutil.which("ssh")))
        os.environ["PATH"] = sshd.path
        rows = _many(sshd) + (asyncio.run(_reconnects(sshd, history)) if history else [])
        print_table(["", "Figure"], rows)


def _many(sshd):
    hosts, done = [sshd.host(f"host-{n}") for n in range(_HOSTS)], threading.Event()
    with Terminal(AEP_TUI, *(host.url for host in hosts)) as viewer:
        wait_until(lambda: all(host.takes_hooks() for host in hosts), 120)
        threading.Thread(target=_work, args=[hosts, done], daemon=True).start()
        viewer.wait_for(lambda screen: screen.count("running") >= _HOSTS, 60)
        time.sleep(2)
        used = viewer.cpu_seconds()
        time.sleep(_SECONDS)
        share = (viewer.cpu_seconds() - used) / _SECONDS
        delays = [_delay(viewer, host) for host in hosts[:_REQUESTS]]
        done.set()
    return [
        (f"{_HOSTS} hosts at {_RATE} events a second: share of a core", f"{share:.1%}"),
        ("From a hook's request to the screen, median", f"{statistics.median(delays):.0f} ms"),
        ("The slowest", f"{max(delays):.0f} ms"),
    ]


def _work(hosts, done):
    agents, began = [Agent(clock=time.time()) for _ in hosts], time.monotonic()
    for number in range(10**6):
        for host, agent in zip(hosts, agents, strict=True):
            agent.clock, call = time.time(), f"c{number // 2}"
            if number % 2:
                host.log([agent.end(call_id=call)])
            else:
                host.log([agent.call(call_id=call, args={"command": f"ls {number}"})])
        if done.wait(max(began + number / _RATE - time.monotonic(), 0)):
            return


def _delay(viewer, host):
    """We speak as the hook does, so that the time it takes to start is not counted."""
    agent = Agent("asking", clock=time.time())
    agent.source += "/aep-tui-prompt/1"
    request = jsonl([agent.emit("session.started"), agent.ask(f"May I, on {host.names}?")])
    with socket.socket(socket.AF_UNIX) as hook:
        hook.connect(str(next(host.folder.glob("aep-tui/viewer-*.sock"))))
        viewer.text()
        sent = time.perf_counter()
        hook.sendall(request)
        shown = viewer.wait_for(f"May I, on {host.names}")
    viewer.wait_gone("May I")
    time.sleep(0.3)
    return (shown - sent) * 1000


async def _rests(pid):
    """Until it has indexed its history, which it does once."""
    clock, used = ~pid << 3 | 2, 0
    while (now := time.clock_gettime(clock)) > used + 0.3:
        used = now
        await asyncio.sleep(1)


async def _reconnects(sshd, history):
    async with Cable(sshd.port) as cable:
        host = sshd.host("large", f"Port {cable.port}\nHostKeyAlias [127.0.0.1]:{sshd.port}")
        (host.project.parent / "old").symlink_to(os.path.abspath(f"{history}/.claude/projects"))
        async with watching(feed := Ssh(host.url, since="all")) as intake:

            async def caught_up(what):
                began, moved, had = time.monotonic(), cable.moved, intake.store.journal.end
                await until(lambda: feed.state is FeedState.LIVE, 900)
                seconds, events = time.monotonic() - began, intake.store.journal.end - had
                return (
                    what,
                    f"{(cable.moved - moved) / 1e6:.2f} MB, {seconds:.1f} s, {events:,} events",
                )

            rows = [await caught_up("The first connection")]
            await _rests(host.pid)
            for number, what in enumerate(["unchanged", "with a new session", "with another"]):
                os.kill(host.pid, signal.SIGKILL)
                await until(lambda: feed.state is FeedState.RETRYING)
                if number:
                    records = conversation(f"new-{number}")
                    write(
                        host.project,
                        f"new-{number}",
                        [r | {"uuid": f"{number}{r['uuid']}"} for r in records],
                    )
                rows.append(await caught_up(f"A reconnect, {what}"))
            return [*rows, ("Duplicates", intake.store.duplicates)]
