"""A stand-in for a running Claude Code."""

import json
import os
import subprocess
import time
from pathlib import Path

from aep_tui.feeds.processes import probe


class Process:
    """A real process, with the file that Claude Code would write for it."""

    def __init__(self, home):
        self.child = subprocess.Popen(["sleep", "120"])
        self.path = home / f".claude/sessions/{self.child.pid}.json"
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.file = {
            "pid": self.child.pid,
            "sessionId": "s1",
            "startedAt": time.time() * 1000,
            "procStart": Path(f"/proc/{self.child.pid}/stat").read_text().split()[21],
            "pidDomain": f"linux:{probe._machine()}:{os.readlink('/proc/self/ns/pid')}",
        }

    def says(self, status, waiting_for=None, **more):
        self.file |= more
        now = {"status": status, "waitingFor": waiting_for, "statusUpdatedAt": time.time() * 1000}
        self.path.write_text(json.dumps(self.file | now))
        return self

    def kill(self):
        self.child.kill()
        self.child.wait()
