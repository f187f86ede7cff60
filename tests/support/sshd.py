"""A real sshd on loopback, which stands for any number of machines."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

from aep_tui.feeds.listen.presence import Presence
from aep_tui.feeds.ssh.feed import Ssh
from aep_tui.model.session import Kind
from aep_tui.model.standing import Thresholds
from aep_tui.protocol.servers import server_of
from aep_tui.query.viewer import Viewer
from support.events import jsonl
from support.servers import Server, free_port
from support.shared import AEP_TUI
from support.transcripts import ClaudeTranscript, write

BASH = {"tool_name": "Bash", "tool_input": {"command": "rm -rf build/"}}


class Sshd(Server):
    """ssh finds its config by the passwd file and not by $HOME, so a wrapper names ours."""

    def __init__(self, sshd, ssh):
        self.folder = folder = Path(tempfile.mkdtemp(prefix="aep-", dir="/tmp"))  # for sockets
        self.path, self.hosts, port = f"{folder}/near:{os.environ['PATH']}", [], free_port()
        for key in ("host_key", "key", "other_key"):
            subprocess.run(
                ["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", folder / key], check=True
            )
        (folder / "known").write_text(f"[127.0.0.1]:{port} {(folder / 'host_key.pub').read_text()}")
        (folder / "sshd_config").write_text(
            f"ListenAddress 127.0.0.1:{port}\nHostKey {folder}/host_key\nPidFile none\n"
            f"AuthorizedKeysFile {folder}/key.pub\nStrictModes no\nPermitUserRC no\n"
            "PasswordAuthentication no\nKbdInteractiveAuthentication no\nMaxStartups 100\n"
            f"AcceptEnv FAR\nSetEnv HOME={folder} PATH={folder}/far:/usr/bin:/bin\n"
        )
        script(
            folder / "near/ssh",
            f'echo $$ >>{folder}/pids; exec {ssh} -F {folder}/ssh_config "$@"',
        )
        script(
            folder / "far/aep-tui",
            f'echo $$ | tee "$FAR/pid" >>{folder}/pids\n'
            f'HOME="$FAR/home" XDG_RUNTIME_DIR="$FAR" XDG_CACHE_HOME="$FAR" exec {AEP_TUI} "$@"',
        )
        if os.getuid() == 0:  # where it confines itself, which its service would have made
            Path("/run/sshd").mkdir(mode=0o755, exist_ok=True)
        super().__init__([sshd, "-De", "-f", folder / "sshd_config"], port)
        self._configure()

    def host(self, names, settings=""):
        """Another machine, by one name or several."""
        self.hosts.append(host := Host(self.folder, names, settings))
        self._configure()
        return host

    def processes(self):
        """Each ssh and far end that was started, and is still there."""
        pids = (self.folder / "pids").read_text().split() if (self.folder / "pids").exists() else []
        return [int(pid) for pid in pids if _is_running(pid, self.folder)]

    def strays(self):
        """Any other process that was started with our PATH, such as a watchdog."""
        pids = (name for name in os.listdir("/proc") if name.isdecimal())
        return [pid for pid in pids if _is_running(pid, self.folder / "near")]

    def stop(self):
        for pid in self.processes():
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        super().stop()
        shutil.rmtree(self.folder, ignore_errors=True)

    def _configure(self):
        folder = self.folder
        own = (f"Host {h.names}\n{h.settings}\nSetEnv FAR={h.folder}\n" for h in self.hosts)
        (folder / "ssh_config").write_text(
            f"{''.join(own)}Host *\nHostName 127.0.0.1\nPort {self.port}\nIdentityAgent none\n"
            f"UserKnownHostsFile {folder}/known\nGlobalKnownHostsFile /dev/null\n"
            "KexAlgorithms curve25519-sha256\nUpdateHostKeys no\n"
            f"Match !originalhost stranger\nIdentityFile {folder}/key\n"
            f"Match originalhost stranger\nIdentityFile {folder}/other_key\n"
        )


class Host:
    def __init__(self, folder, names, settings):
        self.names, self.settings, name = names, settings, names.split()[0]
        self.url, self.folder = f"ssh://{name}", folder / name
        self.home = self.folder / "home"
        self.logs, self.project = self.home / ".aep/logs", self.home / ".claude/projects/p"
        self.logs.mkdir(parents=True)
        self.project.mkdir(parents=True)

    @property
    def pid(self):
        """Of its latest far end."""
        return int((self.folder / "pid").read_text())

    def takes_hooks(self):
        return any(self.folder.glob("aep-tui/viewer-*.sock"))

    def log(self, events, name="a.jsonl"):
        append(self.logs / name, jsonl(events))

    def hook(self, agent="claude-code", **changes):
        there = os.environ | {"HOME": str(self.home), "XDG_RUNTIME_DIR": str(self.folder)}
        pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
        hook = subprocess.Popen([AEP_TUI, "hook", agent], env=there, **pipes)
        prompt = {"hook_event_name": "PermissionRequest", "session_id": "s1", "cwd": "/src"}
        with hook.stdin:
            hook.stdin.write(json.dumps(prompt | BASH | changes).encode())
        hook.stdin = None
        return hook


def at_work(host):
    transcript = ClaudeTranscript(ago=5)
    transcript.prompt("Tidy up")
    transcript.use("t", "Bash", {"command": "rm -rf build/"})
    write(host.project, "s1", transcript.records)
    return host


def attended(host):
    (feed := Ssh(host.url)).presence = Presence()
    feed.presence.notice()
    return feed


def prompts(intake, host):
    hooks = (s for s in intake.store.sessions if s.kind is Kind.PROMPT and not s.has_ended)
    return [(s, r) for s in hooks if server_of(s.source) == host.names for r in s.requests]


def states(intake):
    (viewer := Viewer(intake.store, intake.signs, Thresholds())).catch_up()
    return {server_of(s.source): viewer.states.of(s).state for s in intake.store.named("s1")}


def behaviour(hook):
    """None if it has left the decision to the agent's own prompt."""
    out, _ = hook.communicate(timeout=15)
    return json.loads(out)["hookSpecificOutput"]["decision"]["behavior"] if out else None


def append(path, data):
    with path.open("ab") as file:
        file.write(data)


def script(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


def _is_running(pid, folder):
    """A number can be used again, but only ours have this folder in their environment."""
    with contextlib.suppress(OSError):
        return bytes(folder) in Path(f"/proc/{pid}/environ").read_bytes()
    return False
